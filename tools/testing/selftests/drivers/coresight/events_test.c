// SPDX-License-Identifier: GPL-2.0
/* The tracepoints. */
#include "fixture.h"

/* Enough to overflow perf's buffer, whatever the page size. */
#define MANY_CALLS (4 * (size_t)getpagesize())

FIXTURE(events)
{
	struct system system;
};

FIXTURE_VARIANT(events)
{
	const char *prefix;
};

FIXTURE_VARIANT_ADD(events, etb){ "etb" };
FIXTURE_VARIANT_ADD(events, tmc_etf){ "tmc_etf" };
FIXTURE_VARIANT_ADD(events, tmc_etr){ "tmc_etr" };
FIXTURE_VARIANT_ADD(events, trbe){ NULL };

FIXTURE_SETUP(events)
{
	REQUIRE(events_supported(), "tracefs is not mounted");
	REQUIRE(variant->prefix || has_file(DEVICES, "trbe0"), "no TRBE");
	TAKE_SYSTEM(SYSTEM, variant->prefix);
}

FIXTURE_TEARDOWN_PARENT(events)
{
	events_stop();
	system_release(SYSTEM);
}

#define EXPECT_EVENT(...)                                    \
	do {                                                 \
		char event[3 * PATH_SIZE];                   \
		snprintf(event, sizeof(event), __VA_ARGS__); \
		EXPECT_CONTAINS(events_text(), event);       \
	} while (0)

TEST_F(events, sysfs_session)
{
	REQUIRE_SINK();
	REQUIRE_COMPARATORS();
	ASSERT_EQ(0, events_start());
	ASSERT_EQ(0, system_reset(SYSTEM));
	ASSERT_EQ(0, trace_only_workload(SYSTEM));
	ASSERT_EQ(0, trace_workload(SYSTEM, 10));
	EXPECT_EVENT("coresight_enable: source=%s sink=%s mode=sysfs\n", name_of(SOURCE),
		     name_of(SINK));
	EXPECT_EVENT("coresight_disable: source=%s sink=%s\n", name_of(SOURCE), name_of(SINK));
	EXPECT_TRUE(!strstr(events_text(), "coresight_data_lost"));

	ASSERT_EQ(0, trace_workload(SYSTEM, self->system.capacity));
	EXPECT_EVENT("coresight_data_lost: device=%s reason=wrapped\n", name_of(SINK));
}

TEST_F(events, perf_session)
{
	const char *sink = SINK[0] ? name_of(SINK) : "trbe";
	struct perf_session session;

	ASSERT_EQ(0, events_start());
	ASSERT_EQ(0, perf_start(SYSTEM, &session));
	workload(MANY_CALLS);
	perf_stop(&session);
	EXPECT_EVENT("coresight_enable: source=%s sink=%s", name_of(SOURCE), sink);
	EXPECT_EVENT(" mode=perf\n");
	EXPECT_EVENT("coresight_disable: source=%s sink=%s", name_of(SOURCE), sink);
	EXPECT_EVENT("coresight_data_lost: device=%s", sink);
	/* Nothing empties perf's buffer, so a TRBE comes to its end, and then finds no room. */
	if (!variant->prefix) {
		EXPECT_EVENT("device=trbe%d reason=wrapped\n", self->system.cpu);
		EXPECT_EVENT("device=trbe%d reason=truncated\n", self->system.cpu);
	}
}

TEST_HARNESS_MAIN
