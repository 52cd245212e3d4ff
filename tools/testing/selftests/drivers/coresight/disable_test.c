// SPDX-License-Identifier: GPL-2.0
/* Sessions that end while a sink's device file is open. */
#include "fixture.h"

FIXTURE(disable)
{
	struct system system;
};

FIXTURE_VARIANT(disable)
{
	const char *prefix;
};

/* An ETF that fails is stuck, and may be on the path to the others. */
FIXTURE_VARIANT_ADD(disable, etb){ "etb" };
FIXTURE_VARIANT_ADD(disable, tmc_etb){ "tmc_etb" };
FIXTURE_VARIANT_ADD(disable, tmc_etr){ "tmc_etr" };
FIXTURE_VARIANT_ADD(disable, tmc_etf){ "tmc_etf" };

FIXTURE_SETUP(disable)
{
	TAKE_SYSTEM(&self->system, variant->prefix);
	EXPECT_EQ(0, system_reset(&self->system));
}

FIXTURE_TEARDOWN_PARENT(disable)
{
	system_release(&self->system);
}

TEST_F(disable, sysfs_session_ends_while_open)
{
	struct dump dump;
	int fd;

	REQUIRE_COMPARATORS();
	ASSERT_EQ(0, trace_only_workload(SYSTEM));
	ASSERT_EQ(0, trace_start(SYSTEM));
	workload(100);
	fd = open_sink(SYSTEM);
	ASSERT_GE(fd, 0);
	ASSERT_EQ(0, trace_stop(SYSTEM));
	ASSERT_EQ(0, read_dump(SYSTEM, fd, self->system.capacity, &dump));
	EXPECT_GE(dump.payload, 200U);
	close(fd);
	ASSERT_EQ(0, get_hex(SINK, "mgmt/ctl"));

	ASSERT_EQ(0, trace_workload(SYSTEM, 100));
	ASSERT_EQ(0, take_dump(SYSTEM, &dump));
	EXPECT_GE(dump.payload, 200U);
	EXPECT_EQ(0, get_hex(SINK, "mgmt/ctl"));
}

TEST_F(disable, perf_session_ends_while_open)
{
	struct perf_session session;
	int fd;

	REQUIRE(!strcmp(variant->prefix, "tmc_etr"), "only an ETR keeps a dump while perf runs");
	/* A kernel that fails the test above would leave the ETR writing to freed memory here. */
	REQUIRE(!get_hex(SINK, "mgmt/ctl"), "the sink is stuck");
	ASSERT_EQ(0, trace_workload(SYSTEM, 1));
	fd = open_sink(SYSTEM);
	ASSERT_GE(fd, 0);
	ASSERT_EQ(0, perf_start(SYSTEM, &session));
	workload(10);
	perf_stop(&session);
	close(fd);
	EXPECT_EQ(0, get_hex(SINK, "mgmt/ctl"));
}

TEST_HARNESS_MAIN
