/* SPDX-License-Identifier: GPL-2.0 */
/* A small A64 loop as a flat image, and sessions over generated traces of it. */
#ifndef LOOP_DUMP_H
#define LOOP_DUMP_H

#include <etmflow.h>

#include "encoder/bytes.h"

#define LOOP_ADDRESS 0x400000
/* In mktrace's language: one pass, which is a call, a return and a branch back. */
#define LOOP_PASS "atoms EE; address 0x400004; atoms E;"
#define LOOP_PASS_INSTRUCTIONS 5U
#define LOOP_PASS_RANGES 3U
/* A WFI, then a branch to the loop. */
#define LOOP_IDLE "0x400018"

struct loop_dump {
	char trace_path[32];
	char image_path[32];
	struct gen_bytes trace;
	struct etmf_session_opts opts;
	char messages[4096]; /* since the session was opened */
	unsigned int nr_warnings;
};

struct loop_result {
	int err;
	unsigned int instructions;
	unsigned int stray_ranges; /* that are no part of the loop */
	unsigned int instructions_of[128]; /* by trace ID */
	int32_t last_tid;
	uint64_t lost_bytes;
	struct etmf_stats stats;
};

void loop_dump__init(struct loop_dump *dump);
void loop_dump__release(struct loop_dump *dump);
/* Replaces the trace with what @script makes. Aborts if the script is wrong. */
void loop_dump__generate(struct loop_dump *dump, const char *script);

/* Opens @size bytes of the trace from @start on, with no image yet. */
struct etmf_session *loop_dump__open(struct loop_dump *dump, size_t start, size_t size);
/* Pulls every event from @session, and closes it. */
struct loop_result loop_session__finish(struct etmf_session *session);
/* Both of those, with the image. */
struct loop_result loop_dump__decode_part(struct loop_dump *dump, size_t start, size_t size);
struct loop_result loop_dump__decode(struct loop_dump *dump, const char *script);

bool loop_dump__said(const struct loop_dump *dump, const char *text);

#endif /* LOOP_DUMP_H */
