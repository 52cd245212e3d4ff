// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "console.h"
#include "table.h"

/* The columns of numbers, which come before those of the sort keys. */
enum {
	COLUMN_OVERHEAD = NR_SORT_KEYS,
	COLUMN_SAMPLES,
	COLUMN_PERIOD,
	NR_COLUMNS
};

#define ADDRESS_DIGITS 16
#define TID_WIDTH 7

static const struct {
	const char *heading;
	size_t min_width;
	bool flush_right;
} columns[NR_COLUMNS] = {
	[KEY_COMM] = { "Command", 0, false },
	[KEY_PID] = { "    Pid:Command", 0, false },
	[KEY_CPU] = { "CPU", 0, false },
	[KEY_DSO] = { "Shared Object", 0, false },
	[KEY_SYM] = { "Symbol", 0, false },
	[COLUMN_OVERHEAD] = { "Overhead", 0, true },
	[COLUMN_SAMPLES] = { "Samples", 12, true },
	[COLUMN_PERIOD] = { "Period", 12, true },
};

/* In perf, too, the key "pid" stands for the thread. */
static const struct {
	const char *name;
	enum sort_key key;
} key_names[] = {
	{ "comm", KEY_COMM }, { "pid", KEY_PID }, { "tid", KEY_PID },	 { "cpu", KEY_CPU },
	{ "dso", KEY_DSO },   { "sym", KEY_SYM }, { "symbol", KEY_SYM },
};

struct layout {
	const struct table_format *format;
	unsigned int columns[NR_COLUMNS];
	size_t widths[NR_COLUMNS];
	size_t nr_columns;
	u64 samples, period;
	struct text cell;
};

static bool add_key(struct table_format *format, const char *name, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(key_names); i++) {
		size_t place = 0;

		if (strlen(key_names[i].name) != length ||
		    strncasecmp(name, key_names[i].name, length) != 0)
			continue;
		while (place < format->nr_keys && format->keys[place] != key_names[i].key)
			place++;
		if (place == format->nr_keys)
			format->keys[format->nr_keys++] = key_names[i].key;
		return true;
	}
	say("unknown --sort key '%.*s'; the keys are comm, pid, tid, cpu, dso and sym", (int)length,
	    name);
	return false;
}

bool table_format__parse_keys(struct table_format *format, const char *keys)
{
	/* As in perf, a leading + adds to the keys that there are. */
	if (*keys == '+')
		keys++;
	else
		format->nr_keys = 0;
	keys += strspn(keys, ", ");
	do {
		size_t length = strcspn(keys, ", ");

		if (!add_key(format, keys, length))
			return false;
		keys += length + strspn(keys + length, ", ");
	} while (*keys);
	return true;
}

static const char *short_name(const struct row *row)
{
	const char *slash = row->binary ? strrchr(row->binary, '/') : NULL;

	return slash && slash[1] ? slash + 1 : row->binary ?: "[unknown]";
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_names(const char *a, const char *b)
{
	if (a == b)
		return 0;
	return a && b ? strcmp(a, b) : COMPARE(!a, !b);
}

static int compare_by(enum sort_key key, const struct row *a, const struct row *b)
{
	switch (key) {
	case KEY_COMM:
		return compare_names(a->comm, b->comm);
	case KEY_PID:
		return COMPARE(a->tid, b->tid);
	case KEY_CPU:
		return COMPARE(a->cpu, b->cpu);
	case KEY_DSO:
		return a->binary == b->binary ? 0 : strcmp(short_name(a), short_name(b));
	default:
		return compare_names(a->function, b->function) ?:
			       COMPARE(a->address, b->address) ?:
			       compare_by(KEY_DSO, a, b)       ?:
								 COMPARE(a->kernel, b->kernel);
	}
}

static int compare_keys(const void *a, const void *b, void *context)
{
	const struct table_format *format = context;
	int order = 0;

	for (size_t i = 0; !order && i < format->nr_keys; i++)
		order = compare_by(format->keys[i], a, b);
	return order;
}

/* Rows are already in the order of their keys, so a stable sort by weight is all that is left. */
static void rank(struct table *table)
{
	struct table spare = {};
	u64 all_bits = 0;

	must_fit(etmf_array__reserve(&spare.rows, table->rows.nr));
	spare.rows.nr = table->rows.nr;
	etmf_array__for_each(row, &table->rows)
		all_bits |= row->period;
	for (unsigned int shift = 0; shift < 64 && all_bits >> shift; shift += 8) {
		struct table sorted = spare;
		size_t starts[257] = {};

		etmf_array__for_each(row, &table->rows)
			starts[(u8) ~(row->period >> shift) + 1]++;
		for (size_t i = 1; i < ARRAY_SIZE(starts); i++)
			starts[i] += starts[i - 1];
		etmf_array__for_each(row, &table->rows)
			sorted.rows.at[starts[(u8) ~(row->period >> shift)]++] = *row;
		spare = *table;
		*table = sorted;
	}
	free(spare.rows.at);
}

static void merge_and_rank(struct table *table, const struct table_format *format)
{
	struct row *rows = table->rows.at, *kept = rows;

	qsort_r(rows, table->rows.nr, sizeof(*rows), compare_keys, (void *)format);
	for (size_t i = 1; i < table->rows.nr; i++) {
		if (compare_keys(kept, &rows[i], (void *)format)) {
			*++kept = rows[i];
			continue;
		}
		kept->samples += rows[i].samples;
		kept->period += rows[i].period;
	}
	table->rows.nr = (size_t)(kept - rows) + 1;
	rank(table);
}

static double percent(const struct layout *layout, const struct row *row)
{
	return 100.0 * (double)row->period / (double)max_u64(layout->period, 1);
}

static void render_symbol(struct text *cell, const struct row *row)
{
	text__add(cell, row->kernel ? "[k] " : "[.] ");
	if (row->function) {
		text__add(cell, row->function);
		return;
	}
	/* As %#.16x, which takes longer than all the rest of a row. */
	text__add(cell, row->address ? "0x" : "");
	text__repeat(cell, '0', __builtin_clzll(row->address | 1) / 4);
	text__hex(cell, row->address, 0);
}

static void render_cell(struct layout *layout, unsigned int column, const struct row *row)
{
	struct text *cell = &layout->cell;

	cell->nr = 0;
	switch (column) {
	case KEY_COMM:
		text__add(cell, row->comm);
		break;
	case KEY_PID:
		text__format(cell, "%*d:%s", layout->format->separator ? 0 : TID_WIDTH, row->tid,
			     row->comm);
		break;
	case KEY_CPU:
		text__format(cell, "%03d", row->cpu);
		break;
	case KEY_DSO:
		text__add(cell, short_name(row));
		break;
	case KEY_SYM:
		render_symbol(cell, row);
		break;
	case COLUMN_OVERHEAD:
		/* Code without symbols has thousands of rows, nearly all of them these. */
		if (percent(layout, row) < 0.0049)
			text__add(cell, "0.00%");
		else
			text__format(cell, "%.2f%%", percent(layout, row));
		break;
	default:
		text__decimal(cell, column == COLUMN_SAMPLES ? row->samples : row->period, 0);
	}
}

static size_t needed_width(struct layout *layout, unsigned int column, const struct row *row)
{
	/* perf leaves room for an address in both of these columns. */
	if (column == KEY_SYM && !row->function)
		return strlen("[.] 0x") + ADDRESS_DIGITS;
	if (column == KEY_DSO && !row->function)
		return max_u64(strlen(short_name(row)), ADDRESS_DIGITS);
	if (column == COLUMN_OVERHEAD)
		return 0;
	render_cell(layout, column, row);
	return layout->cell.nr;
}

static void lay_out(struct layout *layout, const struct table *table)
{
	const struct table_format *format = layout->format;

	layout->columns[layout->nr_columns++] = COLUMN_OVERHEAD;
	if (format->show_samples)
		layout->columns[layout->nr_columns++] = COLUMN_SAMPLES;
	if (format->show_period)
		layout->columns[layout->nr_columns++] = COLUMN_PERIOD;
	for (size_t i = 0; i < format->nr_keys; i++)
		layout->columns[layout->nr_columns++] = format->keys[i];

	etmf_array__for_each(row, &table->rows) {
		layout->samples += row->samples;
		layout->period += row->period;
	}
	for (size_t i = 0; i < layout->nr_columns; i++) {
		unsigned int column = layout->columns[i];
		size_t width = max_u64(columns[column].min_width, strlen(columns[column].heading));

		etmf_array__for_each(row, &table->rows)
			width = max_u64(width, needed_width(layout, column, row));
		layout->widths[i] = width;
	}
}

/* A separator inside a cell becomes dots, as in perf, so that the line still splits rightly. */
static void add_separated(const struct layout *layout, size_t index, struct text *line)
{
	const char *separator = layout->format->separator;
	const struct text *cell = &layout->cell;
	size_t size = strlen(separator);
	char *end = cell->at + cell->nr;

	for (char *at = cell->at; (at = memmem(at, (size_t)(end - at), separator, size));
	     at += size)
		memset(at, '.', size);
	if (index)
		text__add(line, separator);
	text__add_bytes(line, cell->at, cell->nr);
}

static void add_cell(const struct layout *layout, size_t index, bool pad_last, struct text *line)
{
	bool flush_right = columns[layout->columns[index]].flush_right;
	size_t padding = layout->widths[index] - min_u64(layout->cell.nr, layout->widths[index]);

	if (layout->format->separator) {
		add_separated(layout, index, line);
		return;
	}
	text__repeat(line, ' ', (index ? 2 : 0) + (flush_right ? padding : 0));
	text__add_bytes(line, layout->cell.at, layout->cell.nr);
	if (!flush_right && (pad_last || index + 1 < layout->nr_columns))
		text__repeat(line, ' ', padding);
}

static void print_totals(const struct layout *layout, const struct text *event, struct text *text)
{
	double samples = (double)layout->samples;
	const char *unit = " KMG";

	for (; samples > 1000 && unit[1]; unit++)
		samples /= 1000;
	text__format(text, "# Samples: %" PRIu64 "%c of event '%.*s'\n", (u64)samples, *unit,
		     (int)event->nr, event->at);
	text__format(text, "# Event count (approx.): %" PRIu64 "\n#\n", layout->period);
}

static void print_headings(struct layout *layout, struct text *text)
{
	text__add(text, "# ");
	for (size_t i = 0; i < layout->nr_columns; i++) {
		const char *heading = columns[layout->columns[i]].heading;

		layout->cell.nr = 0;
		text__add(&layout->cell,
			  heading + (layout->format->separator ? strspn(heading, " ") : 0));
		add_cell(layout, i, true, text);
	}
	if (!layout->format->separator) {
		text__add(text, "\n#");
		for (size_t i = 0; i < layout->nr_columns; i++) {
			text__repeat(text, ' ', i ? 2 : 1);
			text__repeat(text, '.', layout->widths[i]);
		}
	}
	text__add(text, "\n#\n");
}

void table__print(struct table *table, const struct table_format *format, const struct text *event,
		  struct output *output)
{
	struct layout layout = { .format = format };

	merge_and_rank(table, format);
	lay_out(&layout, table);
	if (!format->quiet) {
		print_totals(&layout, event, &output->text);
		print_headings(&layout, &output->text);
	}
	etmf_array__for_each(row, &table->rows) {
		if (percent(&layout, row) < format->percent_limit)
			break;
		text__add(&output->text, format->separator ? "" : "  ");
		for (size_t i = 0; i < layout.nr_columns; i++) {
			render_cell(&layout, layout.columns[i], row);
			add_cell(&layout, i, false, &output->text);
		}
		text__add(&output->text, "\n");
		output__flush_if_full(output);
	}
	text__release(&layout.cell);
}
