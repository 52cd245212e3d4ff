// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* A copy of /proc/kallsyms has lines of "ADDRESS TYPE NAME", then perhaps "[MODULE]". */
#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <stdlib.h>

#include "core/util.h"
#include "input/symbols_table.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t"

static int add_line(struct etmf_symbol_table *table, char *line)
{
	char *rest;
	u64 address = strtoull(line, &rest, 16);
	const char *type = strtok_r(rest, BLANKS, &rest);
	const char *name = type ? strtok_r(NULL, BLANKS, &rest) : NULL;
	struct etmf_symbol symbol = { .start = address, .end = address, .name = name };

	/* A reader without privilege sees every address as 0. Data serves to end the last function. */
	if (!name || !address || name[0] == '$' || !strchr("TWDB", toupper((unsigned char)*type)))
		return 0;
	if (*type == 'W')
		symbol.binding = STB_WEAK;
	else
		symbol.binding = isupper((unsigned char)*type) ? STB_GLOBAL : STB_LOCAL;
	return etmf_array__push(&table->symbols, symbol);
}

int etmf_symbol_table__read_kallsyms(struct etmf_symbol_table *table)
{
	struct etmf_file file;
	int err = etmf_file__map(&file, table->path);
	char *rest;

	if (err)
		return err;
	table->kallsyms = strndup(file.size ? (const char *)file.data : "", file.size);
	etmf_file__unmap(&file);
	if (!table->kallsyms)
		return -ENOMEM;
	rest = table->kallsyms;
	if (!strncmp(rest, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		rest += strlen(BYTE_ORDER_MARK);
	while (rest && !err)
		err = add_line(table, strsep(&rest, "\r\n"));
	return err ?: table->symbols.nr ? 0 : -ENODATA;
}
