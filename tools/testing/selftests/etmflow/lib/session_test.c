// SPDX-License-Identifier: GPL-2.0
/* The public interface, with nothing but its header. */
#include <glob.h>

#include "kselftest_harness.h"

#include "loop_dump.h"

#define TRACE "sync 0x400000; repeat 10;" LOOP_PASS "end"

#define EXPECT_SAID(text) EXPECT_TRUE(loop_dump__said(&self->dump, text))

FIXTURE(session)
{
	struct loop_dump dump;
};

FIXTURE_SETUP(session)
{
	loop_dump__init(&self->dump);
	loop_dump__generate(&self->dump, TRACE);
}

FIXTURE_TEARDOWN(session)
{
	loop_dump__release(&self->dump);
}

static struct etmf_session *open_whole(struct loop_dump *dump)
{
	return loop_dump__open(dump, 0, dump->trace.size);
}

TEST_F(session, ranges_come_from_a_perf_data)
{
	static const uint64_t starts[] = { 0x400000, 0x400010, 0x400004 };
	static const enum etmf_branch_kind kinds[] = { ETMF_BRANCH_CALL, ETMF_BRANCH_RETURN,
						       ETMF_BRANCH_JUMP };
	struct etmf_session *session;
	struct etmf_event event;
	unsigned int nr = 0;
	char script[256];

	snprintf(
		script, sizeof(script),
		"perf per-thread; comm loop exec; mmap %s start=0x400000 size=0x1000; itrace-start;" TRACE,
		self->dump.image_path);
	loop_dump__generate(&self->dump, script);
	session = open_whole(&self->dump);
	ASSERT_NE(session, NULL);
	while (etmf_session__next(session, &event) > 0) {
		if (event.type != ETMF_EVENT_RANGE)
			continue;
		EXPECT_EQ(event.range.start, starts[nr % 3]);
		EXPECT_EQ(event.range.kind, kinds[nr % 3]);
		EXPECT_EQ(event.range.target, starts[++nr % 3]);
		EXPECT_STREQ(event.range.file, self->dump.image_path);
		EXPECT_STREQ(event.comm, "loop");
		EXPECT_EQ(event.pid, 100);
	}
	EXPECT_EQ(nr, 10 * LOOP_PASS_RANGES);
	EXPECT_EQ(etmf_session__next(session, &event), 0);
	etmf_session__close(session);
}

static size_t count_threads(void)
{
	glob_t tasks = {};
	size_t count = glob("/proc/self/task/*", 0, NULL, &tasks) ? 0 : tasks.gl_pathc;

	globfree(&tasks);
	return count;
}

TEST_F(session, threads_start_only_when_asked_for)
{
	struct gen_bytes *trace = &self->dump.trace;
	size_t before = count_threads();

	while (trace->size < 8 << 20) {
		size_t size = trace->size;
		uint8_t *copy = gen_bytes__extend(trace, size);

		memcpy(copy, trace->data, size);
	}
	for (uint32_t threads = 0; threads <= 2; threads += 2) {
		struct etmf_session *session;
		struct etmf_event event;

		self->dump.opts.threads = threads;
		session = open_whole(&self->dump);
		ASSERT_EQ(etmf_session__add_image(session, self->dump.image_path, LOOP_ADDRESS), 0);
		EXPECT_EQ(etmf_session__next(session, &event), 1);
		EXPECT_EQ(count_threads() > before, threads > 1);
		etmf_session__close(session);
	}
}

TEST_F(session, set_up_works_in_any_order)
{
	static const char *const orders[] = { "icr", "irc", "cir", "cri", "ric", "rci" };

	loop_dump__generate(&self->dump,
			    "unit etm4 retstack; sync 0x400000; repeat 10; atoms EEE; end");
	for (size_t i = 0; i < GEN_COUNT(orders); i++) {
		struct etmf_session *session = open_whole(&self->dump);

		for (const char *call = orders[i]; *call; call++) {
			int err =
				*call == 'c' ?
					etmf_session__set_register(session, "TRCCONFIGR", 0x1001) :
				*call == 'r' ?
					etmf_session__set_register(session, "trcidr2", 0x488) :
					etmf_session__add_image(session, self->dump.image_path,
								LOOP_ADDRESS);

			EXPECT_EQ(err, 0);
		}
		EXPECT_EQ(loop_session__finish(session).instructions, 10 * LOOP_PASS_INSTRUCTIONS);
	}
}

TEST_F(session, wrong_set_up_gets_a_named_error)
{
	struct etmf_session *session = open_whole(&self->dump);
	struct etmf_event event;

	EXPECT_EQ(etmf_session__set_register(session, "TRCNOTHING", 0), -ENOENT);
	EXPECT_SAID("TRCNOTHING, only: TRCCONFIGR");
	EXPECT_EQ(etmf_session__add_image(session, "/no/such/file", 0), -ENOENT);
	EXPECT_SAID("/no/such/file");
	EXPECT_EQ(etmf_session__next(session, &event), 1);
	EXPECT_EQ(etmf_session__add_image(session, self->dump.image_path, 0), -EBUSY);
	EXPECT_EQ(etmf_session__set_register(session, "TRCIDR2", 0), -EBUSY);
	EXPECT_SAID("before the first event");
	etmf_session__close(session);
}

TEST_F(session, a_failure_is_final)
{
	struct etmf_session *session = open_whole(&self->dump);
	struct etmf_event event;

	EXPECT_EQ(etmf_session__add_image(session, self->dump.image_path, ETMF_LINK_ADDRESS), 0);
	EXPECT_EQ(etmf_session__next(session, &event), -EINVAL);
	EXPECT_SAID("is not an ELF file, so say where it was loaded");
	EXPECT_EQ(etmf_session__next(session, &event), -EINVAL);
	etmf_session__close(session);
	etmf_session__close(NULL);
}

TEST_F(session, strings_are_copied)
{
	char *path = strdup(self->dump.image_path), *vmlinux = strdup("/no/vmlinux");
	struct etmf_session *session = open_whole(&self->dump);

	EXPECT_EQ(etmf_session__add_image(session, path, LOOP_ADDRESS), 0);
	path[1] = '?';
	EXPECT_EQ(loop_session__finish(session).instructions, 10 * LOOP_PASS_INSTRUCTIONS);

	self->dump.opts.vmlinux = vmlinux;
	session = open_whole(&self->dump);
	vmlinux[1] = '?';
	EXPECT_EQ(loop_session__finish(session).err, -ENOENT);
	EXPECT_SAID("/no/vmlinux");
	free(path);
	free(vmlinux);
}

TEST_F(session, options_of_other_releases_are_honoured)
{
	struct {
		struct etmf_session_opts opts;
		uint64_t later;
	} newer = { self->dump.opts, 0 };
	struct etmf_session *session;

	/* What lies past an older caller's size is not theirs. */
	self->dump.opts.sz = offsetof(struct etmf_session_opts, trace_id);
	self->dump.opts.trace_id = 0xdead;
	EXPECT_EQ(loop_dump__decode(&self->dump, TRACE).instructions, 10 * LOOP_PASS_INSTRUCTIONS);

	newer.opts.sz = sizeof(newer);
	session = etmf_session__open(self->dump.trace_path, &newer.opts);
	EXPECT_NE(session, NULL);
	etmf_session__close(session);
	newer.later = 1;
	session = etmf_session__open(self->dump.trace_path, &newer.opts);
	EXPECT_TRUE(!session && errno == E2BIG);

	self->dump.opts.sz = sizeof(self->dump.opts);
	EXPECT_EQ(loop_dump__decode(&self->dump, TRACE).err, -EINVAL);
	EXPECT_SAID("0xdead");
}

TEST_F(session, statistics_fill_only_the_size_given)
{
	struct etmf_session *session = open_whole(&self->dump);
	struct {
		struct etmf_stats stats;
		uint64_t later;
	} newer = { { .sz = sizeof(newer) }, 7 };
	struct etmf_stats older = { .sz = offsetof(struct etmf_stats, decoded_bytes),
				    .decoded_bytes = 7 };
	struct etmf_event event;

	while (etmf_session__next(session, &event) > 0)
		;
	EXPECT_EQ(etmf_session__stats(session, &older), 0);
	EXPECT_EQ(older.trace_bytes, self->dump.trace.size);
	EXPECT_EQ(older.decoded_bytes, 7U);
	EXPECT_EQ(etmf_session__stats(session, &newer.stats), 0);
	EXPECT_EQ(newer.stats.sz, sizeof(newer));
	EXPECT_EQ(newer.later, 0U);
	EXPECT_EQ(etmf_session__stats(session, &(struct etmf_stats){}), -EINVAL);
	etmf_session__close(session);
}

TEST_F(session, files_that_are_not_trace_are_named_as_such)
{
	static const char *const cases[][2] = {
		{ "bytes 7f454c46 zeros:60", "is an ELF file" },
		{ "bytes fd377a585a00 zeros:60", "unpack it with xz" },
		{ "bytes 1f8b0800 zeros:60", "unpack it with gzip" },
		{ "bytes 28b52ffd zeros:60", "unpack it with zstd" },
		{ "bytes 30 30 20 38 30 0d 0a", "is text" },
	};

	for (size_t i = 0; i < GEN_COUNT(cases); i++) {
		EXPECT_EQ(loop_dump__decode(&self->dump, cases[i][0]).err, -EINVAL);
		EXPECT_SAID(cases[i][1]);
	}
	EXPECT_EQ(loop_dump__decode_part(&self->dump, 0, 0).err, -EINVAL);
	EXPECT_SAID("is empty");
	EXPECT_TRUE(!etmf_session__open("/no/such/trace", &self->dump.opts) && errno == ENOENT);
}

TEST_HARNESS_MAIN
