// SPDX-License-Identifier: GPL-2.0
/* An lcov tracefile: every line, function and conditional branch that has code, run or not. */
#include <elf.h>
#include <stdlib.h>

#include "../console.h"
#include "../sorted.h"
#include "binaries.h"
#include "code-walk.h"

/* In the order in which a record lists them. */
enum item_kind {
	ITEM_FUNCTION,
	ITEM_BRANCH,
	ITEM_LINE,
};

struct item {
	const char *file;
	const char *name; /* of a function */
	u64 address; /* of a branch */
	u64 times; /* of a branch: that it was not taken */
	u64 taken;
	u32 line;
	enum item_kind kind;
};

struct coverage {
	struct binary *binary;
	struct output *output;
	struct code_walk walk;
	ETMF_ARRAY(struct item) items;
	struct etmf_hash lines; /* (file, line) -> 1 + index */
	struct etmf_hash functions; /* (file, name) -> 1 + index */
	struct etmf_hash peaks; /* (index, source_function) -> times */
	struct etmf_hash seen; /* a source_function -> 1, or 2 if it ran */
};

/* An item counts as the busiest instruction in each copy of its function, and those add up. */
static void raise_item(struct coverage *coverage, const struct item *item,
		       const struct source_function *copy, u64 times)
{
	struct etmf_hash *index = item->name ? &coverage->functions : &coverage->lines;
	u64 key = item->name ? (uintptr_t)item->name : item->line;
	u64 number = etmf_hash__get(index, (uintptr_t)item->file, key);

	if (!number) {
		must_fit(etmf_array__push(&coverage->items, *item));
		number = coverage->items.nr;
		must_fit(etmf_hash__set(index, (uintptr_t)item->file, key, number));
	}
	coverage->items.at[number - 1].times +=
		peaks__raise(&coverage->peaks, number, (uintptr_t)copy, times);
}

static void add_line(struct coverage *coverage, const char *file, u32 line,
		     const struct source_function *copy, u64 times)
{
	const struct item item = { .file = file, .line = line, .kind = ITEM_LINE };

	if (file && line)
		raise_item(coverage, &item, copy, times);
}

/* As for gcov, the line with its name runs when it is entered; so does a call that was inlined. */
static void add_function(struct coverage *coverage, const struct source_place *place, bool ran)
{
	const struct source_function *function = place->function;
	struct item item = { .file = function->file, .line = function->line };
	/* The trace may have begun inside it. */
	u64 entries = max_u64(binary__entries(coverage->binary, function), ran);

	item.name = binary__function_name(coverage->binary, function);
	if (item.file && item.line && item.name)
		raise_item(coverage, &item, function, entries);
	add_line(coverage, item.file, item.line, function, entries);
	if (place->caller)
		add_line(coverage, place->caller->file, place->caller->line,
			 place->caller->function, entries);
}

static void add_span(struct coverage *coverage, const struct source_span *span)
{
	const struct binary *binary = coverage->binary;
	const struct source_place *place = &span->place;
	struct item branch = { .file = place->file, .line = place->line, .kind = ITEM_BRANCH };
	u64 times = binary__most_times(binary, span->start, span->end);

	add_line(coverage, place->file, place->line, place->function, times);
	for (; place && place->function; place = place->caller)
		if (peaks__raise(&coverage->seen, (uintptr_t)place->function, 0, times ? 2 : 1))
			add_function(coverage, place, times);
	while (code_walk__next_branch(&coverage->walk, span->start, span->end, &branch.address)) {
		branch.times = count_list__sum_from(&binary->falls, branch.address);
		branch.taken = count_list__sum_from(&binary->branches, branch.address);
		if (branch.file && branch.line)
			must_fit(etmf_array__push(&coverage->items, branch));
	}
}

static int compare_items(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	if (a->file != b->file)
		return strcmp(a->file, b->file);
	return compare_u64(a->kind, b->kind)		   ?:
		       compare_u64(a->line, b->line)	   ?:
		       compare_u64(a->address, b->address) ?:
							     strcmp(a->name ?: "", b->name ?: "");
}

static void write_field(struct text *text, const char *before, u64 number, const char *after)
{
	text__add(text, before);
	text__decimal(text, number, 0);
	text__add(text, after);
}

/* A comma would end the name. */
static void write_function_name(struct text *text, const char *name)
{
	size_t start = text->nr;

	text__name(text, name);
	for (size_t i = start; i < text->nr; i++)
		if (text->at[i] == ',')
			text->at[i] = '?';
	text__add(text, "\n");
}

static void write_functions(struct text *text, const struct item *items, size_t nr)
{
	size_t hit = 0;

	for (size_t i = 0; i < nr; i++) {
		write_field(text, "FN:", items[i].line, ",");
		write_function_name(text, items[i].name);
	}
	for (size_t i = 0; i < nr; i++) {
		write_field(text, "FNDA:", items[i].times, ",");
		write_function_name(text, items[i].name);
		hit += !!items[i].times;
	}
	text__format(text, "FNF:%zu\nFNH:%zu\n", nr, hit);
}

/* Each branch instruction of a line is a block, whose way 0 is to fall through. */
static void write_branches(struct text *text, const struct item *items, size_t nr)
{
	size_t hit = 0, block = 0;

	for (size_t i = 0; i < nr; i++) {
		const u64 ways[] = { items[i].times, items[i].taken };

		block = i && items[i].line == items[i - 1].line ? block + 1 : 0;
		for (size_t way = 0; way < ARRAY_SIZE(ways); way++) {
			write_field(text, "BRDA:", items[i].line, ",");
			write_field(text, "", block, way ? ",1," : ",0,");
			if (ways[0] || ways[1])
				write_field(text, "", ways[way], "\n");
			else
				text__add(text, "-\n");
			hit += !!ways[way];
		}
	}
	text__format(text, "BRF:%zu\nBRH:%zu\n", 2 * nr, hit);
}

static void write_lines(struct text *text, const struct item *items, size_t nr)
{
	size_t hit = 0;

	for (size_t i = 0; i < nr; i++) {
		write_field(text, "DA:", items[i].line, ",");
		write_field(text, "", items[i].times, "\n");
		hit += !!items[i].times;
	}
	text__format(text, "LF:%zu\nLH:%zu\n", nr, hit);
}

/* Returns the index of the first item of the next file. */
static size_t write_record(const struct coverage *coverage, size_t next)
{
	static void (*const writers[])(struct text *, const struct item *, size_t) = {
		[ITEM_FUNCTION] = write_functions,
		[ITEM_BRANCH] = write_branches,
		[ITEM_LINE] = write_lines,
	};
	const struct item *items = coverage->items.at;
	struct text *text = &coverage->output->text;
	const char *file = items[next].file;

	text__add(text, "TN:\nSF:");
	text__name(text, file);
	text__add(text, "\n");
	for (enum item_kind kind = 0; kind < ARRAY_SIZE(writers); kind++) {
		size_t first = next;

		while (next < coverage->items.nr && items[next].file == file &&
		       items[next].kind == kind)
			next++;
		writers[kind](text, items + first, next - first);
	}
	text__add(text, "end_of_record\n");
	output__flush_if_full(coverage->output);
	return next;
}

static void write_binary(struct binary *binary, struct job *job,
			 const struct export_settings *settings)
{
	struct coverage coverage = { .binary = binary, .output = &job->output };
	struct etmf_elf symbols = { .handle = debuginfo__elf(binary->info) };
	struct source_span span = {};

	(void)settings;
	code_walk__init(&coverage.walk, &binary->program.elf, &symbols);
	if (!coverage.walk.marks.nr && binary->program.elf.machine == EM_ARM) {
		job->warnings++;
		say("%s: its branches are left out, since it was stripped of the symbols that tell code from data",
		    binary->name);
	}
	while (debuginfo__next(binary->info, &span, false))
		add_span(&coverage, &span);
	if (coverage.items.nr)
		qsort(coverage.items.at, coverage.items.nr, sizeof(struct item), compare_items);
	for (size_t next = 0; next < coverage.items.nr;)
		next = write_record(&coverage, next);

	code_walk__release(&coverage.walk);
	free(coverage.items.at);
	etmf_hash__clear(&coverage.lines);
	etmf_hash__clear(&coverage.functions);
	etmf_hash__clear(&coverage.peaks);
	etmf_hash__clear(&coverage.seen);
}

static int write_lcov(void *state, struct job *job)
{
	static const struct binary_writer writer = { write_binary, .lines = LINES_USED,
						     .joins = true };

	return binaries__write(state, job, &writer);
}

const struct export_format export_lcov = {
	.name = "lcov",
	.summary = "coverage of lines, functions and branches, for genhtml",
	.write = write_lcov,
	BINARY_FORMAT("info"),
};
