// SPDX-License-Identifier: GPL-2.0
/* perf sessions in which two CPUs share a sink. */
#include <pthread.h>
#include <stdatomic.h>

#include "fixture.h"

/* Each round moves one CPU's step a little against the other's, so that some of them overlap. */
#define ROUNDS 100
#define DELAY_STEP 20
#define CALLS 200

FIXTURE(perf)
{
	struct system system;
	int other_cpu;
	struct perf_session own, other;
	atomic_int started, finished;
};

FIXTURE_VARIANT(perf)
{
	const char *prefix;
};

FIXTURE_VARIANT_ADD(perf, etb){ "etb" };
FIXTURE_VARIANT_ADD(perf, tmc_etb){ "tmc_etb" };
FIXTURE_VARIANT_ADD(perf, tmc_etf){ "tmc_etf" };
FIXTURE_VARIANT_ADD(perf, tmc_etr){ "tmc_etr" };

FIXTURE_SETUP(perf)
{
	TAKE_SYSTEM(SYSTEM, variant->prefix);
}

FIXTURE_TEARDOWN_PARENT(perf)
{
	system_release(SYSTEM);
}

#define OPEN_SESSIONS()                                                                \
	do {                                                                           \
		self->other_cpu = self->system.cpu - 1;                                \
		REQUIRE(self->other_cpu >= 0 &&                                        \
				!perf_open(SYSTEM, &self->other, -1, self->other_cpu), \
			"no second CPU reaches the sink");                             \
		ASSERT_EQ(0, perf_open(SYSTEM, &self->own, -1, self->system.cpu));     \
	} while (0)

TEST_F(perf, last_cpu_writes_at_its_own_head)
{
	OPEN_SESSIONS();
	for (int round = 0; round < 3; round++) {
		ASSERT_EQ(0, perf_switch(&self->other, true));
		ASSERT_EQ(0, perf_switch(&self->own, true));
		workload(CALLS);
		ASSERT_EQ(0, perf_switch(&self->other, false));
		ASSERT_EQ(0, perf_switch(&self->own, false));
		EXPECT_GE(perf_take(&self->own), (size_t)CALLS);
	}
}

/* This spins, since a CPU that slept would be late. */
static void await(atomic_int *counter, int round)
{
	while (*counter < round)
		;
}

static void delay(int steps)
{
	for (volatile int i = 0; i < steps * DELAY_STEP; i++)
		;
}

static void *stop_other_cpu(void *fixture)
{
	FIXTURE_DATA(perf) *self = fixture;

	run_on(self->other_cpu);
	for (int round = 1; round <= ROUNDS; round++) {
		await(&self->started, round);
		delay(ROUNDS - round);
		perf_switch(&self->other, false);
		self->finished = round;
	}
	return NULL;
}

TEST_F(perf, cpus_stop_together)
{
	pthread_t thread;

	OPEN_SESSIONS();
	ASSERT_EQ(0, pthread_create(&thread, NULL, stop_other_cpu, self));
	for (int round = 1; round <= ROUNDS; round++) {
		ASSERT_EQ(0, perf_switch(&self->other, true));
		ASSERT_EQ(0, perf_switch(&self->own, true));
		self->started = round;
		delay(round);
		ASSERT_EQ(0, perf_switch(&self->own, false));
		await(&self->finished, round);
		ASSERT_GT(perf_take(&self->own) + perf_take(&self->other), 0U)
		TH_LOG("in round %d", round);
	}
	pthread_join(thread, NULL);
}

TEST_F(perf, cpu_starts_as_another_stops)
{
	pthread_t thread;

	OPEN_SESSIONS();
	ASSERT_EQ(0, pthread_create(&thread, NULL, stop_other_cpu, self));
	for (int round = 1; round <= ROUNDS; round++) {
		ASSERT_EQ(0, perf_switch(&self->other, true));
		self->started = round;
		delay(round);
		ASSERT_EQ(0, perf_switch(&self->own, true));
		await(&self->finished, round);
		workload(CALLS);
		ASSERT_EQ(0, perf_switch(&self->own, false));
		perf_take(&self->other);
		ASSERT_GE(perf_take(&self->own), (size_t)CALLS)
		TH_LOG("in round %d", round);
	}
	pthread_join(thread, NULL);
}

TEST_HARNESS_MAIN
