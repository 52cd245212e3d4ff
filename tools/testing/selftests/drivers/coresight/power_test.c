// SPDX-License-Identifier: GPL-2.0
/* Trace units whose CPU goes offline or into a deep idle state. */
#include "fixture.h"

#define MAX_NAPS 100
#define NAP_US 50000

FIXTURE(power)
{
	struct system system;
};

FIXTURE_SETUP(power)
{
	TAKE_SYSTEM(SYSTEM, NULL);
	EXPECT_EQ(0, system_reset(SYSTEM));
}

FIXTURE_TEARDOWN_PARENT(power)
{
	events_stop();
	system_release(SYSTEM);
}

static int set_online(const struct system *system, bool online)
{
	char cpu[PATH_SIZE];

	cpu_dir(cpu, system->cpu);
	return put(cpu, "online", "%d", online);
}

TEST_F(power, offline_cpu_has_no_registers)
{
	const char *file = IS_ETM4 ? "trcidr/trcidr0" : "mgmt/etmidr";
	long long id = get_hex(SOURCE, file);

	REQUIRE(!set_online(SYSTEM, false), "the CPU cannot go offline");
	EXPECT_EQ(-ENXIO, get_hex(SOURCE, file));
	ASSERT_EQ(0, set_online(SYSTEM, true));
	EXPECT_EQ(id, get_hex(SOURCE, file));
}

TEST_F(power, etm3_offline_cpu_has_no_state)
{
	static const char *const files[] = { "etmsr", "cntr_val", "seq_curr_state" };

	REQUIRE(!IS_ETM4, "needs ETMv3 or PTM");
	REQUIRE_SINK();
	ASSERT_EQ(0, trace_start(SYSTEM));
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		EXPECT_GE(get_hex(SOURCE, files[i]), 0);
	REQUIRE(!set_online(SYSTEM, false), "the CPU cannot go offline");
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		EXPECT_EQ(-ENXIO, get_hex(SOURCE, files[i]));
}

TEST_F(power, session_survives_hotplug)
{
	struct dump dump;

	REQUIRE_SINK();
	REQUIRE_COMPARATORS();
	ASSERT_EQ(0, trace_only_workload(SYSTEM));
	ASSERT_EQ(0, trace_start(SYSTEM));
	REQUIRE(!set_online(SYSTEM, false), "the CPU cannot go offline");
	ASSERT_EQ(0, set_online(SYSTEM, true));
	ASSERT_EQ(0, run_on(self->system.cpu));
	workload(100);
	ASSERT_EQ(0, trace_stop(SYSTEM));
	ASSERT_EQ(0, take_dump(SYSTEM, &dump));
	EXPECT_GE(dump.payload, 200U);
}

/*
 * Changes when the CPU asks for the idle state after WFI. Firmware may turn the trace unit off and
 * then return at once, which is counted as a rejection.
 */
static long long deep_idle_mark(const struct system *system)
{
	char cpu[PATH_SIZE];

	cpu_dir(cpu, system->cpu);
	return get_hex(cpu, "cpuidle/state1/usage") + get_hex(cpu, "cpuidle/state1/rejected");
}

static bool idle_deeply(const struct system *system)
{
	long long before = deep_idle_mark(system);

	close(system->latency_fd);
	for (int i = 0; i < MAX_NAPS && before >= 0; i++) {
		usleep(NAP_US);
		if (deep_idle_mark(system) != before)
			return true;
	}
	return false;
}

static bool declares_loss(const struct system *system)
{
	return has_file(system->source, "../of_node/arm,coresight-loses-context-with-cpu");
}

TEST_F(power, declared_loss_is_survived)
{
	struct dump dump;

	REQUIRE_SINK();
	REQUIRE_COMPARATORS();
	REQUIRE(declares_loss(SYSTEM), "the firmware declares no loss of context");
	ASSERT_EQ(0, trace_only_workload(SYSTEM));
	ASSERT_EQ(0, trace_start(SYSTEM));
	REQUIRE(idle_deeply(SYSTEM), "no deep idle state");
	workload(100);
	ASSERT_EQ(0, trace_stop(SYSTEM));
	ASSERT_EQ(0, take_dump(SYSTEM, &dump));
	EXPECT_GE(dump.payload, 200U);
	EXPECT_STREQ("", system_log(SYSTEM));
}

TEST_F(power, undeclared_loss_is_reported)
{
	struct dump dump;

	REQUIRE_SINK();
	REQUIRE_COMPARATORS();
	REQUIRE(!declares_loss(SYSTEM), "the firmware declares a loss of context");
	events_start();
	ASSERT_EQ(0, trace_only_workload(SYSTEM));
	ASSERT_EQ(0, trace_start(SYSTEM));
	REQUIRE(idle_deeply(SYSTEM), "no deep idle state");
	workload(100);
	ASSERT_EQ(0, trace_stop(SYSTEM));
	ASSERT_EQ(0, take_dump(SYSTEM, &dump));
	if (dump.payload >= 200) {
		EXPECT_STREQ("", system_log(SYSTEM));
		return;
	}

	EXPECT_CONTAINS(system_log(SYSTEM), "add arm,coresight-loses-context-with-cpu");
	EXPECT_EQ(1, get_hex(SOURCE, "last_session/state_lost"));
	if (events_supported())
		EXPECT_CONTAINS(events_text(), "reason=power_down");
}

TEST_HARNESS_MAIN
