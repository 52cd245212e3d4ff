// SPDX-License-Identifier: GPL-2.0
/* For the listings: C that is C++ too, with known numbers of calls. */
#include <setjmp.h>

static jmp_buf escape;
static int total;

static void add(int amount)
{
	total += amount;
}

static void add_thrice(int amount)
{
	for (int i = 0; i < 3; i++)
		add(amount);
}

static void give_up(void)
{
#ifdef __cplusplus
	throw total;
#else
	longjmp(escape, 1);
#endif
}

static void attempt(void)
{
	give_up();
}

int main(void)
{
	for (int i = 0; i < 7; i++)
		add_thrice(i);
#ifdef __cplusplus
	try {
		attempt();
	} catch (int) {
	}
#else
	if (!setjmp(escape))
		attempt();
#endif
	add(1);
	return 0;
}
