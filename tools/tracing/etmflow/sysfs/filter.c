// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "../console.h"
#include "core/util.h"
#include "filter.h"
#include "input/symbols_table.h"

#define KERNEL_PREFIX "kernel:"

static const char *parse_address(const char **text, u64 *address)
{
	char *end;

	*text += strspn(*text, " ");
	if (!isxdigit((unsigned char)**text))
		return "a range is START-END, in hexadecimal";
	errno = 0;
	*address = strtoull(*text, &end, 16);
	*text = end + strspn(end, " ");
	return errno ? "an address has at most 16 hexadecimal digits" : NULL;
}

const char *filter_spec__parse(struct filter_spec *spec, const char *text)
{
	const char *problem;

	*spec = (struct filter_spec){ .in_kernel = !strncasecmp(text, KERNEL_PREFIX,
								strlen(KERNEL_PREFIX)) };
	text += spec->in_kernel ? strlen(KERNEL_PREFIX) : 0;
	if (*text && !isdigit((unsigned char)*text) && !strchr(text, '-')) {
		spec->symbol = text;
		return NULL;
	}
	problem = parse_address(&text, &spec->range.start);
	if (problem || *text++ != '-')
		return problem ?: "a range is START-END, in hexadecimal";
	problem = parse_address(&text, &spec->range.end);
	if (problem || *text)
		return problem ?: "a range is START-END, in hexadecimal";
	spec->in_kernel |= spec->range.start >> 63;
	return spec->range.start < spec->range.end ? NULL : "the end must be above the start";
}

/* Ranges that touch share a pair of comparators. */
static void add_range(struct filter *filter, struct range range)
{
	size_t kept = 0, place;

	etmf_array__for_each(other, &filter->ranges) {
		if (other->end < range.start || other->start > range.end) {
			filter->ranges.at[kept++] = *other;
			continue;
		}
		range.start = min_u64(range.start, other->start);
		range.end = max_u64(range.end, other->end);
	}
	filter->ranges.nr = kept;
	must_fit(etmf_array__push(&filter->ranges, range));
	for (place = kept; place && filter->ranges.at[place - 1].start > range.start; place--)
		filter->ranges.at[place] = filter->ranges.at[place - 1];
	filter->ranges.at[place] = range;
}

/* Adds a part of the program's file, if it is mapped as code. */
static bool add_offsets(struct filter *filter, const struct tracee *tracee, u64 start, u64 end)
{
	etmf_array__for_each(map, &tracee->maps) {
		u64 bias = map->start - map->offset;

		if (!strcmp(map->name, tracee->program.at) && start >= map->offset &&
		    end - map->offset <= map->end - map->start) {
			add_range(filter, (struct range){ start + bias, end + bias, false });
			return true;
		}
	}
	return false;
}

/* A label in assembly has no size, and runs to the next symbol or the end of its segment. */
static u64 symbol_end(const struct etmf_symbol_table *table, const struct etmf_symbol *symbol)
{
	u64 end = symbol->end;

	if (end > symbol->start)
		return end;
	etmf_array__for_each(segment, &table->program.elf.segments)
		if (symbol->start - segment->offset < segment->size)
			end = segment->offset + segment->size;
	etmf_array__for_each(other, &table->symbols)
		if (other->start > symbol->start)
			end = min_u64(end, other->start);
	return end;
}

static bool add_from_program(struct filter *filter, const struct filter_spec *spec,
			     const struct tracee *tracee)
{
	struct etmf_symbol_table table = { .path = tracee->program.at };
	u64 size = spec->range.end - spec->range.start;
	const struct etmf_elf_extent *segment;
	bool found = false;

	if (etmf_symbol_table__read_elf(&table, NULL) == -ENOMEM)
		out_of_memory();
	etmf_array__for_each(symbol, &table.symbols)
		if (spec->symbol && !symbol->is_plt && !strcmp(symbol->name, spec->symbol))
			found |= add_offsets(filter, tracee, symbol->start,
					     symbol_end(&table, symbol));

	segment = spec->symbol ? NULL : etmf_elf__segment_at(&table.program.elf, spec->range.start);
	if (segment && segment->executable && spec->range.end - segment->address <= segment->size) {
		u64 offset = spec->range.start - segment->address + segment->offset;

		found = add_offsets(filter, tracee, offset, offset + size);
	}
	free(table.symbols.at);
	etmf_symbol_file__close(&table.program);
	etmf_symbol_file__close(&table.debug);
	return found;
}

static bool add_from_kernel(struct filter *filter, const struct filter_spec *spec)
{
	u64 covered = spec->range.start;
	bool found = false;

	kernel__read(&filter->kernel);
	etmf_array__for_each(function, &filter->kernel.functions) {
		if (spec->symbol && !strcmp(function->name, spec->symbol)) {
			add_range(filter, (struct range){ function->start, function->end, true });
			found = true;
		}
		if (covered >= function->start && covered < function->end)
			covered = function->end;
	}
	if (spec->symbol || covered < spec->range.end)
		return found;
	add_range(filter, (struct range){ spec->range.start, spec->range.end, true });
	return true;
}

bool filter__add(struct filter *filter, const char *text, const struct tracee *tracee)
{
	struct filter_spec spec;
	const char *advice;

	filter_spec__parse(&spec, text);
	if ((!spec.in_kernel && add_from_program(filter, &spec, tracee)) ||
	    add_from_kernel(filter, &spec))
		return true;

	if (!spec.symbol)
		advice =
			"give the addresses that nm or /proc/kallsyms shows, not the opcodes at them";
	else
		advice =
			"it may be inlined, stripped or in a shared library; C++ names are mangled";
	say("--filter %s: %s %s%sthe kernel\n  %s%s", text,
	    spec.symbol ? "there is no such function in" : "this is not all mapped code of",
	    spec.in_kernel ? "" : tracee->program.at, spec.in_kernel ? "" : " or ", advice,
	    filter->kernel.functions.nr ?
		    "" :
		    "\n  /proc/kallsyms shows no addresses: see kernel.kptr_restrict and CONFIG_KALLSYMS");
	return false;
}

void filter__release(struct filter *filter)
{
	free(filter->ranges.at);
	kernel__release(&filter->kernel);
}
