// SPDX-License-Identifier: GPL-2.0
/* Something to trace, with most kinds of branch. On 32-bit Arm it is in both instruction sets. */
#include "work.h"

#ifdef __arm__
#define OTHER_SET __attribute__((target("arm")))
#define CLOBBERED_BY_SVC "lr"
#else
#define OTHER_SET
#define CLOBBERED_BY_SVC
#endif

/* Weak functions are neither inlined nor cloned. */
#define FUNCTION __attribute__((weak))

static volatile unsigned int sink;

FUNCTION unsigned int leaf(unsigned int value)
{
	return value % 3 ? value + 1 : value / 2;
}

FUNCTION OTHER_SET unsigned int recurse(unsigned int depth)
{
	if (depth)
		sink = recurse(depth - 1);
	return sink > depth ? leaf(depth) : depth;
}

FUNCTION void first_mark(void)
{
	asm volatile("svc #0" : : : CLOBBERED_BY_SVC);
}

FUNCTION OTHER_SET void second_mark(void)
{
	asm volatile("isb");
}

FUNCTION void work(unsigned int rounds)
{
	static unsigned int (*volatile pointers[])(unsigned int) = { leaf, recurse };

	for (unsigned int round = 0; round < rounds; round++) {
		switch (round % 8) {
		case 0:
			sink = recurse(round % 23);
			break;
		case 1:
			first_mark();
			break;
		case 3:
			sink = pointers[round / 8 % 2](3);
			break;
		case 4:
			sink += leaf(round);
			break;
		case 5:
			second_mark();
			break;
		default:
			sink = round;
		}
	}
}
