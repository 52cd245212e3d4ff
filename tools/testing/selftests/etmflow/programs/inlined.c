// SPDX-License-Identifier: GPL-2.0
/* Four instructions on a line of their own, inlined at two calls that run 10 and 30 times. */

static inline __attribute__((always_inline)) void pause_briefly(void)
{
	__asm__ volatile("nop; nop; nop; nop"); /* the inlined line */
}

__attribute__((noinline)) static void host(void)
{
	pause_briefly(); /* the call in host */
}

int main(void)
{
	for (volatile int i = 0; i < 10; i++)
		pause_briefly();
	for (volatile int i = 0; i < 30; i++)
		host();
	return 0;
}
