// SPDX-License-Identifier: GPL-2.0
/* Raw dumps: framing, trace IDs and registers are found without being told. */
#include "kselftest_harness.h"

#include "loop_dump.h"

#define PASSES(n) "repeat " #n ";" LOOP_PASS "end;"
/* 200 passes, with a sync before every 50. */
#define RUN "repeat 4; sync 0x400000 periodic;" PASSES(50) "end;"
#define RUN_INSTRUCTIONS (200 * LOOP_PASS_INSTRUCTIONS)

#define EXPECT_WHOLE(result, nr_instructions)                      \
	do {                                                       \
		EXPECT_EQ((result).err, 0);                        \
		EXPECT_EQ((result).instructions, nr_instructions); \
		EXPECT_EQ((result).stray_ranges, 0U);              \
		EXPECT_EQ((result).lost_bytes, 0U);                \
		EXPECT_EQ(self->dump.nr_warnings, 0U);             \
	} while (0)

#define EXPECT_SAID(text) EXPECT_TRUE(loop_dump__said(&self->dump, text))

FIXTURE(raw)
{
	struct loop_dump dump;
};

FIXTURE_SETUP(raw)
{
	loop_dump__init(&self->dump);
}

FIXTURE_TEARDOWN(raw)
{
	loop_dump__release(&self->dump);
}

TEST_F(raw, each_framing_is_detected)
{
	static const char *const cases[][2] = {
		{ "output raw;" RUN, ": unframed" },
		{ "output frames;" RUN, ": memory frames\n  ID 0x10: ETMv4, assuming TRCCONFIGR=" },
		{ "output frames id-period=1;" RUN, ": memory frames" },
		{ "output tpiu;" RUN, ": TPIU frames" },
		{ "output tpiu fsync=1 hsync=5;" RUN, ": TPIU frames" },
		{ "output tpiu fsync=0;" RUN, ": TPIU frames" },
		{ "output dstream;" RUN, ": DSTREAM frames" },
	};

	for (size_t i = 0; i < GEN_COUNT(cases); i++) {
		struct loop_result result = loop_dump__decode(&self->dump, cases[i][0]);

		EXPECT_WHOLE(result, RUN_INSTRUCTIONS);
		EXPECT_SAID(cases[i][1]);
	}
}

/* As a buffer that has wrapped, it starts in mid-frame and mid-packet. */
TEST_F(raw, each_alignment_is_detected)
{
	static const char *const scripts[] = { "output frames id-period=4;" RUN,
					       "output tpiu id-period=4;" RUN };

	for (size_t i = 0; i < 2 * 15; i++) {
		size_t cut = 1 + i / 2;
		struct loop_result result;
		char expected[64];

		loop_dump__generate(&self->dump, scripts[i % 2]);
		result = loop_dump__decode_part(&self->dump, cut, self->dump.trace.size - cut);
		snprintf(expected, sizeof(expected), "memory frames from offset %zu\n", 16 - cut);
		EXPECT_SAID(i % 2 ? "TPIU frames\n" : expected);
		EXPECT_EQ(result.instructions, 150 * LOOP_PASS_INSTRUCTIONS);
		EXPECT_EQ(result.stray_ranges, 0U);
		EXPECT_EQ(result.stats.trace_bytes, self->dump.trace.size - cut);
		EXPECT_EQ(result.stats.decoded_bytes + result.lost_bytes, result.stats.trace_bytes);
		EXPECT_GT(result.stats.lost_bytes[ETMF_GAP_NO_SYNC], 0U);
	}
}

TEST_F(raw, a_stream_cut_anywhere_gives_all_that_is_whole)
{
	/* Each pass is two atoms, a short address and one atom. */
	static const unsigned int done_after[] = { 0, 3, 3, 3 };
	size_t first;

	loop_dump__generate(&self->dump, "sync 0x400000");
	first = self->dump.trace.size;
	loop_dump__generate(
		&self->dump,
		"sync 0x400000; repeat 8; atoms EE; address 0x400004 short1; atoms E; end");
	ASSERT_EQ(self->dump.trace.size, first + 8 * 4);

	for (size_t size = 12; size <= self->dump.trace.size; size++) {
		struct loop_result result = loop_dump__decode_part(&self->dump, 0, size);
		size_t past = size < first ? 0 : size - first;

		EXPECT_EQ(result.err, 0);
		EXPECT_EQ(result.instructions,
			  past / 4 * LOOP_PASS_INSTRUCTIONS + done_after[past % 4]);
	}
}

TEST_F(raw, a_partial_last_frame_is_reported_and_not_guessed)
{
	struct loop_result whole_frames;
	size_t size;

	loop_dump__generate(&self->dump, "output frames;" RUN);
	size = self->dump.trace.size - 32;
	whole_frames = loop_dump__decode_part(&self->dump, 0, size);
	EXPECT_GT(whole_frames.instructions, 180 * LOOP_PASS_INSTRUCTIONS);
	for (size_t extra = 1; extra < 16; extra++) {
		struct loop_result result = loop_dump__decode_part(&self->dump, 0, size + extra);

		EXPECT_EQ(result.err, 0);
		EXPECT_EQ(result.instructions, whole_frames.instructions);
		EXPECT_GE(result.stats.lost_bytes[ETMF_GAP_TRUNCATED], extra);
	}
}

TEST_F(raw, a_sync_is_found_after_a_long_prefix)
{
	struct loop_result result = loop_dump__decode(
		&self->dump,
		"output frames; repeat 40000; bytes f7 95 00 00 80 db c3 ff; end;" RUN);

	EXPECT_SAID("memory frames\n");
	EXPECT_EQ(result.instructions, RUN_INSTRUCTIONS);
	EXPECT_GE(result.stats.lost_bytes[ETMF_GAP_NO_SYNC], 320000U);
}

TEST_F(raw, frames_with_no_sync_are_counted_under_their_id)
{
	struct loop_result result =
		loop_dump__decode(&self->dump, "output frames; repeat 300; bytes f7 95 01; end");

	EXPECT_SAID("memory frames, judging by the trace IDs alone");
	EXPECT_EQ(result.err, 0);
	EXPECT_EQ(result.instructions, 0U);
	EXPECT_EQ(result.stats.lost_bytes[ETMF_GAP_NO_SYNC], self->dump.trace.size);
}

static void add_noise(struct gen_bytes *bytes, uint32_t seed, size_t size)
{
	while (size--) {
		seed = seed * 1664525 + 1013904223;
		gen_bytes__byte(bytes, seed >> 24);
	}
}

TEST_F(raw, stale_memory_after_the_trace_does_not_mislead)
{
	for (uint32_t seed = 0; seed < 4; seed++) {
		struct loop_result result;

		loop_dump__generate(&self->dump, "output frames;" RUN);
		add_noise(&self->dump.trace, seed, 30000);
		result = loop_dump__decode_part(&self->dump, 0, self->dump.trace.size);
		EXPECT_SAID("memory frames\n  ID 0x10: ETMv4");
		EXPECT_SAID("TRCIDR0=0x28018ea1 TRCIDR1=0x4100f403 TRCIDR2=0x488\n");
		EXPECT_GE(result.instructions, 150 * LOOP_PASS_INSTRUCTIONS);
	}
}

TEST_F(raw, noise_is_refused_with_what_was_tried)
{
	add_noise(&self->dump.trace, 1, 20000);
	EXPECT_EQ(loop_dump__decode_part(&self->dump, 0, 20000).err, -ENOMSG);
	EXPECT_SAID("20000 bytes but no A-sync");
	EXPECT_SAID("16 alignments, TPIU and DSTREAM");

	memset(self->dump.trace.data, 0, 20000);
	EXPECT_EQ(loop_dump__decode_part(&self->dump, 0, 20000).err, -ENODATA);
	EXPECT_SAID("all 20000 bytes are zero");
}

TEST_F(raw, every_source_is_decoded_unless_one_is_chosen)
{
	static const char script[] =
		"output frames; unit etm4 id=0x21;" RUN "unit etm4 id=0x6f;" RUN RUN;
	struct loop_result result = loop_dump__decode(&self->dump, script);

	EXPECT_WHOLE(result, 3 * RUN_INSTRUCTIONS);
	EXPECT_EQ(result.instructions_of[0x21], RUN_INSTRUCTIONS);
	EXPECT_SAID("ID 0x21 0x6f: ETMv4");

	self->dump.opts.trace_id = 0x21;
	result = loop_dump__decode(&self->dump, script);
	EXPECT_EQ(result.instructions, RUN_INSTRUCTIONS);
	EXPECT_EQ(result.instructions_of[0x21], RUN_INSTRUCTIONS);

	self->dump.opts.trace_id = 0x22;
	result = loop_dump__decode(&self->dump, script);
	EXPECT_EQ(result.instructions, 0U);
	EXPECT_EQ(result.stats.lost_bytes[ETMF_GAP_UNKNOWN_ID], self->dump.trace.size);
}

TEST_F(raw, the_width_of_the_vmid_is_found)
{
	for (unsigned int width = 1; width <= 4; width *= 2) {
		struct loop_result result;
		char script[256];

		snprintf(
			script, sizeof(script),
			"unit etm4 vmid contextid TRCIDR2=0x%x; sync 0x400000 vmid=7 id=4660;" PASSES(
				20),
			0x88 | width << 10);
		result = loop_dump__decode(&self->dump, script);
		EXPECT_WHOLE(result, 20 * LOOP_PASS_INSTRUCTIONS);
		EXPECT_EQ(result.last_tid, 4660);
	}
}

TEST_F(raw, settings_that_show_in_the_trace_are_found)
{
	static const struct {
		const char *script, *said;
		unsigned int instructions;
	} cases[] = {
		{ "unit etm4 retstack; sync 0x400000; repeat 20; atoms EEE; end",
		  "TRCCONFIGR=0x1001", 100 },
		{ "unit etm4 waits; repeat 10; sync " LOOP_IDLE "; atoms EE;" LOOP_PASS "end",
		  "TRCIDR2=0x80000488", 70 },
		{ "unit etm4; repeat 10; sync " LOOP_IDLE "; atoms E;" LOOP_PASS "end",
		  "TRCIDR2=0x488", 70 },
		{ "unit etm4 cycles cycles-commit; sync 0x400000; repeat 20;" LOOP_PASS
		  "cycles 5000 commit=0 format=1; end",
		  "TRCIDR0=0x8018ea1", 100 },
		{ "unit etm4 cycles; sync 0x400000; repeat 20;" LOOP_PASS
		  "cycles 5000 format=1; end",
		  "TRCIDR0=0x28018ea1", 100 },
		{ "unit etm4 TRCIDR8=32; sync 0x400000; repeat 20; atoms EE; cancel 2;" LOOP_PASS
		  "commit 3; end",
		  "TRCIDR8=", 100 },
		{ "unit ete; sync 0x400000; repeat 20; atoms EE; address 0x400004; source 0x400008; end",
		  "ETE, assuming", 100 },
	};

	for (size_t i = 0; i < GEN_COUNT(cases); i++) {
		struct loop_result result = loop_dump__decode(&self->dump, cases[i].script);

		EXPECT_WHOLE(result, cases[i].instructions);
		EXPECT_SAID(cases[i].said);
	}
}

TEST_F(raw, ete_need_not_be_named)
{
	struct loop_result result;

	self->dump.opts.protocol = ETMF_PROTOCOL_ETM4;
	result = loop_dump__decode(
		&self->dump,
		"unit ete; sync 0x400000; atoms EE; address 0x400004; source 0x400008");
	EXPECT_WHOLE(result, LOOP_PASS_INSTRUCTIONS);
}

TEST_F(raw, a_given_register_is_not_second_guessed)
{
	struct etmf_session *session;

	loop_dump__generate(&self->dump,
			    "unit etm4 vmid TRCIDR2=0x1088; sync 0x400000 vmid=7;" PASSES(50));
	session = loop_dump__open(&self->dump, 0, self->dump.trace.size);
	ASSERT_EQ(etmf_session__set_register(session, "TRCIDR2", 0x488), 0);
	EXPECT_EQ(loop_session__finish(session).stats.gaps[ETMF_GAP_BAD_PACKET], 1U);
	EXPECT_SAID("fits none of the values tried");
}

TEST_HARNESS_MAIN
