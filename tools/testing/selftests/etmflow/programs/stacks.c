// SPDX-License-Identifier: GPL-2.0
/* Every way in which a C program leaves a function, a known number of times. Build with -O2. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#ifdef __clang__
#define opaque __attribute__((noinline))
#else
#define opaque __attribute__((noipa))
#endif

static volatile unsigned long sink;
static jmp_buf escape;
static sigjmp_buf escape_from_handler;

/* A statement after a call keeps it from becoming a jump. */
#define CALL(call) ((call), sink++)

opaque static void leaf(void)
{
	sink++;
}

opaque static void loop(void)
{
	for (int i = 0; i < 100; i++)
		CALL(leaf());
}

opaque static void tail_target(void)
{
	CALL(leaf());
}

opaque static void tail_caller(void)
{
	sink++;
	tail_target();
}

opaque static void pong(int left);

opaque static void ping(int left)
{
	if (left)
		pong(left - 1);
}

opaque static void pong(int left)
{
	ping(left);
}

opaque static void recurse(int depth)
{
	if (depth)
		CALL(recurse(depth - 1));
	else
		CALL(leaf());
}

opaque static void after_longjmp(void)
{
	sink++;
}

/* The frame that goes on is neither the innermost of its function nor the outermost. */
opaque static void jumper(int depth)
{
	if (!depth)
		longjmp(escape, 1);
	if (depth != 2 || !setjmp(escape))
		CALL(jumper(depth - 1));
	else
		CALL(after_longjmp());
}

opaque static void after_signal(void)
{
	sink++;
}

opaque static void handler(int number)
{
	CALL(leaf());
	if (number == SIGUSR2)
		siglongjmp(escape_from_handler, 1);
}

opaque static void signaller(void)
{
	for (int i = 0; i < 3; i++) {
		raise(SIGUSR1);
		CALL(after_signal());
	}
	if (!sigsetjmp(escape_from_handler, 1))
		raise(SIGUSR2);
	CALL(after_signal());
}

opaque static int compare(const void *left, const void *right)
{
	return *(const char *)left - *(const char *)right;
}

opaque static void sorter(void)
{
	char letters[] = { 'b', 'a' };

	for (int i = 0; i < 5; i++)
		CALL(qsort(letters, sizeof(letters), 1, compare));
}

int main(void)
{
	signal(SIGUSR1, handler);
	signal(SIGUSR2, handler);
	loop();
	for (int i = 0; i < 7; i++)
		tail_caller();
	ping(500);
	recurse(3);
	jumper(3);
	signaller();
	sorter();
	CALL(leaf());
	return 0;
}
