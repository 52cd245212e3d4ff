// SPDX-License-Identifier: GPL-2.0
/* Exceptions that pass through frames, a known number of times. Build with -O2. */

#define opaque __attribute__((noipa))

static volatile unsigned long sink;

namespace demo
{
struct guard {
	opaque ~guard()
	{
		sink++;
	}
};

template <int N> opaque void thrower(int round)
{
	if (round % N)
		throw round;
}

opaque void cleans_up(int round)
{
	guard held;

	thrower<2>(round);
}

opaque void passes_on(int round)
{
	cleans_up(round);
	sink++;
}

opaque void caught()
{
	sink++;
}

opaque void catcher(int round)
{
	try {
		passes_on(round);
	} catch (int) {
		caught();
	}
	sink++;
}

opaque void afterwards()
{
	sink++;
}
}

int main()
{
	for (int round = 0; round < 6; round++) {
		demo::catcher(round);
		demo::afterwards();
	}
}
