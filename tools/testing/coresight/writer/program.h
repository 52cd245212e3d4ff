/* SPDX-License-Identifier: GPL-2.0 */
/* What scripts need to know of an ELF file. */
#ifndef GEN_PROGRAM_H
#define GEN_PROGRAM_H

#include "writer/perf_data.h"

struct gen_segment {
	uint64_t address, offset, size;
};

struct gen_symbol {
	const char *name;
	uint64_t address; /* bit 0 is set in T32 code, for plain labels too */
};

struct gen_program {
	struct gen_bytes file;
	struct gen_bytes symbols; /* struct gen_symbol */
	struct gen_segment code; /* the first executable segment */
	struct gen_build_id build_id;
	uint64_t first_page; /* of the first segment */
	uint64_t bias; /* the caller's; added to symbols */
	bool aarch32;
};

/* Returns 0 or -errno. Release @program either way. */
int gen_program__read(struct gen_program *program, const char *path);
bool gen_program__find(const struct gen_program *program, const char *name, uint64_t *address);
void gen_program__release(struct gen_program *program);

#endif /* GEN_PROGRAM_H */
