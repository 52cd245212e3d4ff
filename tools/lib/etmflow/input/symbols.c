// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Sizes and aliases are settled by perf's rules, so that both tools give the same names. */
#include <elf.h>
#include <errno.h>
#include <stdlib.h>

#include "core/util.h"
#include "input/symbols.h"
#include "input/symbols_table.h"

#define PAGE_BYTES 4096

/* By start, keeping the order of equals. Several times quicker than qsort(), and start-up counts. */
static int sort_symbols(struct etmf_symbol_table *table)
{
	struct etmf_symbol *from = table->symbols.at, *to;
	size_t nr = table->symbols.nr;
	u64 differing = 0;

	to = calloc(nr, sizeof(*to));
	if (!to)
		return -ENOMEM;
	for (size_t i = 0; i < nr; i++)
		differing |= from[i].start ^ from[0].start;
	for (unsigned int shift = 0; shift < 64 && differing >> shift; shift += 8) {
		struct etmf_symbol *sorted = to;
		size_t next[UINT8_MAX + 2] = {};

		for (size_t i = 0; i < nr; i++)
			next[(u8)(from[i].start >> shift) + 1]++;
		for (size_t digit = 1; digit <= UINT8_MAX; digit++)
			next[digit] += next[digit - 1];
		for (size_t i = 0; i < nr; i++)
			sorted[next[(u8)(from[i].start >> shift)]++] = from[i];
		to = from;
		from = sorted;
	}
	free(to);
	table->symbols.at = from;
	table->symbols.room = nr;
	return 0;
}

/* A symbol with no size reaches to the next one. Of aliases, only the last is given a size. */
static void fill_in_sizes(struct etmf_symbol_table *table)
{
	struct etmf_symbol *last = &table->symbols.at[table->symbols.nr - 1];

	for (struct etmf_symbol *symbol = table->symbols.at; symbol < last; symbol++)
		if (symbol->end == symbol->start)
			symbol->end = symbol[1].start;
	if (last->end == last->start)
		last->end = max_u64(last->start,
				    ((last->start - 1) | (PAGE_BYTES - 1)) + 1 + PAGE_BYTES);
}

static int binding_rank(const struct etmf_symbol *symbol)
{
	return (symbol->binding == STB_GLOBAL) - (symbol->binding == STB_WEAK);
}

static bool is_better_alias(const struct etmf_symbol *rival, const struct etmf_symbol *kept)
{
	size_t rival_underscores = strspn(rival->name, "_");
	size_t kept_underscores = strspn(kept->name, "_");

	if ((rival->end > rival->start) != (kept->end > kept->start))
		return rival->end > rival->start;
	if (binding_rank(rival) != binding_rank(kept))
		return binding_rank(rival) > binding_rank(kept);
	if (rival_underscores != kept_underscores)
		return rival_underscores < kept_underscores;
	return strlen(rival->name) > strlen(kept->name);
}

static void drop_aliases(struct etmf_symbol_table *table)
{
	struct etmf_symbol *kept = table->symbols.at;

	for (size_t i = 1; i < table->symbols.nr; i++) {
		const struct etmf_symbol *symbol = &table->symbols.at[i];

		if (symbol->start != kept->start)
			*++kept = *symbol;
		else if (is_better_alias(symbol, kept))
			*kept = *symbol;
	}
	table->symbols.nr = (size_t)(kept - table->symbols.at) + 1;
}

/* Returns 1 + the index of the symbol that holds @place, starting from @number, or 0. */
static u32 holder(const struct etmf_symbol_table *table, u32 number, u64 place)
{
	while (number && table->symbols.at[number - 1].end <= place)
		number = table->symbols.at[number - 1].outer;
	return number;
}

static int settle(struct etmf_symbol_table *table)
{
	if (!table->symbols.nr)
		return 0;
	if (sort_symbols(table))
		return -ENOMEM;
	fill_in_sizes(table);
	drop_aliases(table);
	for (u32 i = 0; i < table->symbols.nr; i++)
		table->symbols.at[i].outer = holder(table, i, table->symbols.at[i].start);
	return 0;
}

static int read_table(const struct etmf_symbols *symbols, struct etmf_symbol_table *table,
		      bool is_kallsyms)
{
	int err = is_kallsyms ? etmf_symbol_table__read_kallsyms(table) :
				etmf_symbol_table__read_elf(table, symbols);

	if (!err)
		err = settle(table);
	if (!err)
		return 0;
	table->symbols.nr = 0;
	if (err == -ENOMEM)
		return err;
	etmf_note(
		symbols->logger, "%s: cannot read its symbols: %s", table->path,
		is_kallsyms && err == -ENODATA ?
			"no line has an address; copy /proc/kallsyms as root, with kptr_restrict below 2, and not as UTF-16" :
			strerror(-err));
	return 0;
}

/* Several images can share a file: the segments of one, or the kernel and its modules. */
static int find_table(struct etmf_symbols *symbols, const struct etmf_image *image, size_t *index)
{
	const char *path = image->symbols.kallsyms_path ?: image->symbols.elf_path;
	u64 number = etmf_hash__get(&symbols->table_of_image, (uintptr_t)image, 0);
	struct etmf_symbol_table *table;
	int err = 0;

	if (number) {
		*index = (size_t)number - 1;
		return 0;
	}
	for (*index = 0; *index < symbols->tables.nr; ++*index)
		if (!strcmp(symbols->tables.at[*index].path, path))
			break;
	if (*index == symbols->tables.nr) {
		if (etmf_array__push(&symbols->tables, (struct etmf_symbol_table){ .path = path }))
			return -ENOMEM;
		table = &symbols->tables.at[*index];
		err = read_table(symbols, table, image->symbols.kallsyms_path);
	}
	return err ?: etmf_hash__set(&symbols->table_of_image, (uintptr_t)image, 0, *index + 1);
}

/* How many symbols start at or before @place. */
static u32 count_up_to(const struct etmf_symbol_table *table, u64 place)
{
	size_t low = 0, high = table->symbols.nr;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->symbols.at[middle].start <= place)
			low = middle + 1;
		else
			high = middle;
	}
	return (u32)low;
}

static void look_up(const struct etmf_symbol_table *table, u64 position, u64 base,
		    struct etmf_function *function)
{
	u64 place = position + base, left = UINT64_MAX - position;
	u32 count = count_up_to(table, place), number = holder(table, count, place);

	if (count < table->symbols.nr)
		left = min_u64(left, table->symbols.at[count].start - place);
	function->first = position;
	if (number) {
		const struct etmf_symbol *symbol = &table->symbols.at[number - 1];

		function->name = symbol->name;
		function->is_plt = symbol->is_plt;
		function->offset = place - symbol->start;
		left = min_u64(left, symbol->end - place);
		if (number == count)
			function->first -= min_u64(position, function->offset);
	}
	function->end = position + left;
}

int etmf_symbols__find(struct etmf_symbols *symbols, const struct etmf_image *image, u64 position,
		       struct etmf_function *function)
{
	const struct etmf_symbol_source *source = &image->symbols;
	size_t index;
	int err;

	*function = (struct etmf_function){ .end = UINT64_MAX };
	if (source->only_symbol) {
		function->name = source->only_symbol;
		function->offset = position;
		return 0;
	}
	if (!source->elf_path && !source->kallsyms_path)
		return 0;
	err = find_table(symbols, image, &index);
	if (!err)
		look_up(&symbols->tables.at[index], position, source->base, function);
	return err;
}

void etmf_symbols__release(struct etmf_symbols *symbols)
{
	etmf_array__for_each(table, &symbols->tables) {
		free(table->symbols.at);
		free(table->kallsyms);
		etmf_symbol_file__close(&table->program);
		etmf_symbol_file__close(&table->debug);
	}
	free(symbols->tables.at);
	etmf_hash__clear(&symbols->table_of_image);
}
