/* SPDX-License-Identifier: GPL-2.0 */
/* What the statements of a script share. */
#ifndef GEN_STATEMENTS_H
#define GEN_STATEMENTS_H

#include "encoder/etm3.h"
#include "encoder/etm4.h"
#include "encoder/formatter.h"
#include "writer/words.h"

enum gen_output {
	GEN_OUTPUT_RAW,
	GEN_OUTPUT_FRAMES,
	GEN_OUTPUT_PORT,
	GEN_OUTPUT_PERF,
};

struct gen_source {
	struct gen_source *next;
	struct gen_perf_cpu cpu;
	uint8_t frame_id; /* which may differ from the one in the metadata */
	struct gen_context context;
	uint64_t time; /* the last timestamp */
	struct gen_etm3 etm3;
	struct gen_etm4 etm4;
};

struct gen_script {
	struct gen_words words;
	enum gen_output output;
	struct gen_port port;
	struct gen_perf perf;
	bool unframed; /* every AUX record is raw */
	struct gen_source *sources, *current;

	/* Packets of this statement; then the trace since the last "aux", in both shapes. */
	struct gen_bytes packets, raw, frames;
	struct gen_formatter formatter;

	struct gen_bytes strings; /* char *, freed at the end */
};

struct gen_statement {
	const char *name;
	void (*run)(struct gen_script *script, struct gen_words *words);
};

/* Each ends with a NULL name. */
extern const struct gen_statement gen_etm3_statements[], gen_etm4_statements[],
	gen_perf_statements[];

/* The current source. A script that has declared none gets an ETMv4. */
struct gen_source *gen_script__source(struct gen_script *script);
/* Takes el=, id=, vmid=, a32, a64, secure and nonsecure. Returns which ids were given. */
unsigned int gen_script__context(struct gen_script *script, struct gen_words *words);
/* Letters E and N, at most 32 of them. Returns how many it has taken from @letters. */
unsigned int gen_script__atoms(struct gen_words *words, const char *letters, uint32_t *atoms);
/* A word that may be +N, for N after @previous. */
uint64_t gen_script__time(struct gen_words *words, uint64_t previous);
/* Takes an exception's name or number. */
unsigned int gen_script__exception(struct gen_script *script, struct gen_words *words);
/* Ends the recording: what is left of the trace goes into AUX and AUXTRACE records. */
void gen_script__finish_perf(struct gen_script *script, struct gen_bytes *out);

#endif /* GEN_STATEMENTS_H */
