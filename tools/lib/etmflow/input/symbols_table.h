/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The symbols of one file, and the readers that fill them in. */
#ifndef ETMF_INPUT_SYMBOLS_TABLE_H
#define ETMF_INPUT_SYMBOLS_TABLE_H

#include "core/array.h"
#include "input/symbols.h"
#include "input/symbols_file.h"

struct etmf_symbol {
	u64 start; /* an offset in the ELF file; an address in kallsyms */
	u64 end;
	const char *name;
	u32 outer; /* 1 + the index of the symbol inside which it starts, or 0 */
	u8 binding; /* STB_* */
	bool is_plt;
	bool is_ifunc; /* it only chooses the function that its callers get */
};

struct etmf_symbol_table {
	const char *path;
	ETMF_ARRAY(struct etmf_symbol) symbols;
	/* What the names point into. */
	struct etmf_symbol_file program, debug;
	char *kallsyms;
};

/* These return 0 or -errno, with no message. */
int etmf_symbol_table__read_elf(struct etmf_symbol_table *table,
				const struct etmf_symbols *symbols);
int etmf_symbol_table__read_kallsyms(struct etmf_symbol_table *table);

#endif /* ETMF_INPUT_SYMBOLS_TABLE_H */
