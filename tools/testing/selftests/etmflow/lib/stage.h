/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stage is a scratch folder in which a test writes a perf.data and the files
 * that it names, and then reads back what the public interface decodes.
 *
 * Its programs are some NOPs and an indirect branch, so the length of a range
 * tells which file was read. root/a has 2 instructions, root/b 3 and root/c 4,
 * and every byte of their build ids is 0xaa, 0xbb or 0xcc.
 *
 * Scripts are those of mktrace, with three more statements:
 *
 *   map PATH ADDRESS [OPTION]...   maps the code of such a program
 *   jump ADDRESS                   runs to the branch, which goes to ADDRESS
 *   run ADDRESS [CONTEXT]          starts a trace there, and runs the program once
 */
#ifndef STAGE_H
#define STAGE_H

#include <etmflow.h>

#include "encoder/bytes.h"

#define ID_AA "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define ID_BB "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
#define ID_CC "cccccccccccccccccccccccccccccccc"
#define ID_DD "dddddddddddddddddddddddddddddddd"

#define STAGE_CODE_OFFSET 0x1000
#define STAGE_NOP 0xd503201f
#define STAGE_BRANCH 0xd61f0000

struct stage_elf {
	unsigned int instructions;
	uint32_t last; /* instruction; 0 for the A64 branch */
	uint8_t build_id; /* each of its 16 bytes; 0 for none */
	uint64_t address; /* 0 for 0x1000 */
	uint16_t machine; /* 0 for AArch64 */
	uint16_t type; /* 0 for a program */
	const char *symbol; /* at the first instruction */
	bool debug_only;
};

struct stage {
	char folder[64];
	/* For the next decoding. */
	struct etmf_session_opts opts;
	const char *image;
	uint64_t image_address;
	/* From the last. */
	char flow[8192];
	char messages[2048];
	struct etmf_stats stats;
	int error;
};

/* Makes the folder, with root/ as the symfs, and makes it current and the home. */
void stage__enter(struct stage *stage);
void stage__leave(struct stage *stage);

/* These make the folders of @path, and abort on failure. */
void stage__write(const char *path, const struct gen_bytes *bytes);
void stage__write_elf(const char *path, struct stage_elf elf);
void stage__write_script(const char *path, const char *script);
void stage__run_script(const char *script, struct gen_bytes *bytes);

/*
 * Returns a word for each range and "[cause]" for each loss, or "error". In
 * @format, N is the number of instructions, F the file, C the thread's name,
 * P and T its process and ID, U the CPU, L the exception level and S the time.
 */
const char *stage__decode(struct stage *stage, const char *path, const char *format);
/* The same, for the perf.data that @script or @bytes gives. */
const char *stage__play(struct stage *stage, const char *script, const char *format);
const char *stage__play_bytes(struct stage *stage, const struct gen_bytes *bytes,
			      const char *format);
/* Adds to a script, in a buffer of static size. */
#define stage__append(script, ...) \
	snprintf((script) + strlen(script), sizeof(script) - strlen(script), __VA_ARGS__)

/* For suites whose fixture is a struct with the field "stage". */
#define STAGE_FIXTURE(name)                 \
	FIXTURE(name)                       \
	{                                   \
		struct stage stage;         \
	};                                  \
	FIXTURE_SETUP(name)                 \
	{                                   \
		stage__enter(&self->stage); \
	}                                   \
	FIXTURE_TEARDOWN(name)              \
	{                                   \
		stage__leave(&self->stage); \
	}                                   \
	struct stage

#define EXPECT_DECODED(flow, expected)                        \
	do {                                                  \
		const char *got = (flow);                     \
		EXPECT_STREQ(expected, got)                   \
		TH_LOG("messages: %s", self->stage.messages); \
	} while (0)
#define EXPECT_FLOW(script, format, expected) \
	EXPECT_DECODED(stage__play(&self->stage, script, format), expected)
#define EXPECT_MESSAGE(text)                                            \
	do {                                                            \
		EXPECT_TRUE(strstr(self->stage.messages, text) != NULL) \
		TH_LOG("messages: %s", self->stage.messages);           \
	} while (0)
#define EXPECT_REFUSAL(script, text)               \
	do {                                       \
		EXPECT_FLOW(script, "N", "error"); \
		EXPECT_MESSAGE(text);              \
	} while (0)

#endif /* STAGE_H */
