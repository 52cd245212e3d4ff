// SPDX-License-Identifier: GPL-2.0
/* A program with known counts. The tests read them from the comments. */
#include <setjmp.h>
#include <stdlib.h>

#define TRIPS 1000

static volatile unsigned int total;
static jmp_buf way_out;

static inline __attribute__((always_inline)) void add(unsigned int amount) /* entered 1100 */
{
	total += amount; /* runs 1100 */
}

static __attribute__((noinline)) void often(unsigned int i) /* entered 900 */
{
	add(i); /* runs 900 */
}

static __attribute__((noinline)) void seldom(unsigned int i) /* entered 100 */
{
	add(2 * i); /* runs 100 */
	add(3); /* runs 100 */
}

static __attribute__((noinline)) void never(void) /* entered 0 */
{
	if (total) /* runs 0, ways - - */
		abort(); /* runs 0 */
}

static __attribute__((noinline)) unsigned int depth(unsigned int left) /* entered 8 */
{
	if (!left) /* runs 8, ways 1 7 */
		return 0; /* runs 1 */
	return depth(left - 1) + total; /* runs 7 */
}

static __attribute__((noinline)) void choose(unsigned int kind) /* entered 6 */
{
	switch (kind) {
	case 0:
		total += 1; /* runs 2 */
		break;
	case 1:
		total ^= 2; /* runs 2 */
		break;
	case 7:
		total -= 3; /* runs 0 */
		break;
	default:
		total *= 5; /* runs 2 */
	}
}

static __attribute__((noinline)) void leave(void) /* entered 1 */
{
	if (total != 1)
		longjmp(way_out, 1); /* runs 1 */
	total = 0; /* runs 0 */
}

static void (*volatile handlers[])(unsigned int) = { often, seldom };

static __attribute__((noinline)) void loop(void) /* entered 1 */
{
	for (unsigned int i = 0; i < TRIPS; i++) /* runs 1001, ways 1 1000 */
		handlers[i % 10 == 0](i); /* runs 1000 */
}

int main(int argc, char **argv) /* entered 1 */
{
	(void)argv;
	loop(); /* runs 1 */
	if (argc > 5) /* runs 1, ways 0 1 */
		never(); /* runs 0 */
	total = depth(7);
	for (unsigned int i = 0; i < 6; i++)
		choose(i % 3); /* runs 6 */
	if (!setjmp(way_out)) {
		leave(); /* runs 1 */
		total = 1; /* runs 0 */
	}
	return 0; /* runs 1 */
}
