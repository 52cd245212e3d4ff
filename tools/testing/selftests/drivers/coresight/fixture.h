/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CORESIGHT_FIXTURE_H
#define CORESIGHT_FIXTURE_H

#include <errno.h>
#include <string.h>

#include "coresight.h"
#include "kselftest_harness.h"

/* Every fixture has a struct system. */
#define SYSTEM (&self->system)
#define SOURCE (self->system.source)
#define SINK (self->system.sink)
#define IS_ETM4 (self->system.is_etm4)

#define REQUIRE(condition, reason)                    \
	do {                                          \
		if (!(condition))                     \
			SKIP(return, "%s", (reason)); \
	} while (0)

#define TAKE_SYSTEM(system, sink_prefix)                                 \
	do {                                                             \
		const char *obstacle = system_take(system, sink_prefix); \
		REQUIRE(!obstacle, obstacle);                            \
	} while (0)

#define REQUIRE_SINK() REQUIRE(SINK[0], "no sink can be used through sysfs")
#define REQUIRE_COMPARATORS() REQUIRE(get_hex(SOURCE, "nr_addr_cmp") >= 2, "too few comparators")

#define EXPECT_CONTAINS(text, part)                                 \
	do {                                                        \
		const char *whole = (text);                         \
		EXPECT_TRUE(!!strstr(whole, part))                  \
		TH_LOG("\"%s\" is not in \"%.500s\"", part, whole); \
	} while (0)

#endif
