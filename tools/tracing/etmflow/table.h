/* SPDX-License-Identifier: GPL-2.0 */
/* The table of perf report --stdio. */
#ifndef ETMFLOW_TABLE_H
#define ETMFLOW_TABLE_H

#include "core/array.h"
#include "output.h"

enum sort_key {
	KEY_COMM,
	KEY_PID,
	KEY_CPU,
	KEY_DSO,
	KEY_SYM,
	NR_SORT_KEYS
};

struct table_format {
	enum sort_key keys[NR_SORT_KEYS];
	size_t nr_keys;
	const char *separator; /* NULL to pad the columns */
	double percent_limit;
	bool show_samples;
	bool show_period;
	bool quiet;
};

struct row {
	const char *comm;
	const char *binary; /* NULL if unknown */
	const char *function; /* likewise */
	u64 address; /* shown if the function is unknown; else it tells namesakes apart */
	s32 tid;
	s32 cpu;
	bool kernel;
	u64 samples;
	u64 period;
};

struct table {
	ETMF_ARRAY(struct row) rows;
};

/* Takes the argument of --sort. Returns false after a message. */
bool table_format__parse_keys(struct table_format *format, const char *keys);

/* Merges the rows that agree in every key, and prints them, the heaviest first. */
void table__print(struct table *table, const struct table_format *format, const struct text *event,
		  struct output *output);

#endif /* ETMFLOW_TABLE_H */
