// SPDX-License-Identifier: GPL-2.0
/* As counted.c, with templates, virtual calls, a lambda and exceptions. */
static volatile int total;

struct shape {
	virtual int corners() const = 0;
};

struct square : shape {
	int corners() const override
	{
		return 4; /* runs 30 */
	}
};

struct circle : shape {
	int corners() const override
	{
		return 0; /* runs 0 */
	}
};

struct guard {
	~guard()
	{
		total = total + 1; /* runs 30 */
	}
};

template <typename number> number twice(number value)
{
	return value + value; /* runs 31 */
}

namespace
{
void check(int value)
{
	guard on_the_way_out;

	if (value % 10 == 9) /* runs 30, ways 3 27 */
		throw value; /* runs 3 */
	total = total + 2; /* runs 27 */
}
}

int main(int argc, char **)
{
	const square box;
	const circle ring;
	const shape *volatile chosen = &box;
	auto count = [&](int extra) {
		return chosen->corners() + extra; /* runs 30 */
	};

	if (argc > 5)
		chosen = &ring; /* runs 0 */
	for (int i = 0; i < 30; i++) { /* runs 31, ways 1 30 */
		total = twice(count(i)); /* runs 30 */
		try {
			check(i); /* runs 30 */
		} catch (int) {
			total = 0; /* runs 3 */
		}
	}
	return twice(0L); /* runs 1 */
}
