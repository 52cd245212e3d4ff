/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The names of functions. A file's symbols are read when they are first needed. */
#ifndef ETMF_INPUT_SYMBOLS_H
#define ETMF_INPUT_SYMBOLS_H

#include "core/array.h"
#include "core/hash.h"
#include "core/image.h"
#include "core/message.h"

/* Zero it, then set the first three. */
struct etmf_symbols {
	const char *symfs; /* where to look for debug files; may be NULL */
	const struct etmf_logger *logger;
	/* Names the PLT stubs of a static program too, which perf 6.1 counts under _init. */
	bool names_ifunc_stubs;
	ETMF_ARRAY(struct etmf_symbol_table) tables;
	struct etmf_hash table_of_image;
};

/* What is at a position in an image. */
struct etmf_function {
	const char *name; /* as in the file, and so perhaps mangled; NULL if there is none */
	bool is_plt; /* the stub through which name is called */
	u64 offset; /* from its start */
	/* Every position from first up to end has the same function, or none. */
	u64 first;
	u64 end;
};

/* Returns 0 or -ENOMEM. The name lives until the symbols are released. */
int etmf_symbols__find(struct etmf_symbols *symbols, const struct etmf_image *image, u64 position,
		       struct etmf_function *function);
void etmf_symbols__release(struct etmf_symbols *symbols);

#endif /* ETMF_INPUT_SYMBOLS_H */
