// SPDX-License-Identifier: GPL-2.0
/* Only a profile tells which way is usual: the first, or with an argument the second. */
#include <stdio.h>

static volatile unsigned int total;

__attribute__((noinline)) void first_way(void)
{
	total += 3;
}

__attribute__((noinline)) void second_way(void)
{
	total ^= 5;
}

static inline void mix(unsigned int i)
{
	total += i;
}

__attribute__((noinline)) void decide(unsigned int i, int is_first)
{
	if (is_first) {
		first_way();
		mix(i);
	} else {
		second_way();
		total -= 7;
	}
	total *= 3;
}

int main(int argc, char **argv)
{
	(void)argv;
	for (unsigned int i = 0; i < 5000; i++)
		decide(i, (i % 100 == 0) == (argc > 1));
	printf("%u\n", total);
	return 0;
}
