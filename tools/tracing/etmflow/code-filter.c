// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "code-filter.h"
#include "console.h"
#include "names.h"
#include "synth/excerpt.h"

/* Answers are kept by address, in so many slots. */
#define NR_ANSWERS 4096

struct answer {
	const struct etmf_image *image;
	u64 bias; /* of the mapping */
	u64 first, end;
	bool wanted;
};

struct code_filter {
	const struct filters *filters;
	struct names names; /* not demangled */
	bool matched;
	struct answer answers[NR_ANSWERS];
};

struct code_filter *code_filter__new(const struct job *job)
{
	struct code_filter *filter = must_have(calloc(1, sizeof(*filter)));

	filter->filters = &job->options.filters;
	names__init(&filter->names, job, false);
	return filter;
}

void code_filter__free(struct code_filter *filter)
{
	if (filter)
		names__release(&filter->names);
	free(filter);
}

bool code_filter__matched(const struct code_filter *filter)
{
	return filter->matched;
}

static bool wants_function(const struct name_list *names, const struct location *location)
{
	if (name_list__has(names, location->function))
		return true;
	etmf_array__for_each(name, names)
		if (symbol__is_called(&location->symbol, *name))
			return true;
	return false;
}

static const struct answer *answer_for(struct code_filter *filter, const struct etmf_region *region,
				       u64 address)
{
	struct answer *answer = &filter->answers[address / 16 % NR_ANSWERS];
	const struct etmf_mapping *mapping = &region->mapping;
	const struct filters *filters = filter->filters;
	struct location location;

	if (answer->image == mapping->image && answer->bias == mapping->start - mapping->offset &&
	    address >= answer->first && address < answer->end)
		return answer;
	*answer = (struct answer){
		.image = mapping->image,
		.bias = mapping->start - mapping->offset,
		.end = UINT64_MAX,
		.wanted = filters__has_binary(filters, names__binary(&filter->names, region)),
	};
	if (answer->wanted && filters->symbols.nr) {
		names__locate(&filter->names, region, address, &location);
		answer->first = location.first;
		answer->end = location.end;
		answer->wanted = wants_function(&filters->symbols, &location);
	}
	filter->matched |= answer->wanted;
	return answer;
}

bool code_filter__wants(struct code_filter *filter, const struct etmf_region *region, u64 address)
{
	return !filter || answer_for(filter, region, address)->wanted;
}

bool code_filter__next_part(struct code_filter *filter, const struct etmf_tables *tables,
			    const struct etmf_block *block, u32 *first, u32 *end)
{
	const struct etmf_region *region = &tables->regions.at[block->region];

	for (*end = *first; filter && *end < block->instructions;) {
		u64 address = etmf_block__instruction(tables, block, *end);
		const struct answer *answer = answer_for(filter, region, address);

		if (!answer->wanted && *end > *first)
			return true;
		*end = answer->end > etmf_block__last(block) ? block->instructions : *end + 1;
		if (!answer->wanted)
			*first = *end;
	}
	*end = block->instructions;
	return *first < *end;
}

int code_filter__tally(void *context, const struct etmf_tally *tally)
{
	const struct etmf_region *regions = tally->tables->regions.at;
	const struct etmf_block *block = tally->block;
	struct filtered_tally *filtered = context;
	int err = 0;

	if (!block || !block->instructions) {
		u32 region = block ? block->region : tally->branch->from_region;

		if (code_filter__wants(filtered->filter, &regions[region],
				       block ? block->start : tally->branch->from))
			err = filtered->tally(filtered->context, tally);
		return err;
	}
	code_filter__for_each_part(filtered->filter, tally->tables, block, first, end) {
		struct etmf_block part = etmf_block__part(tally->tables, block, first, end);
		struct etmf_tally of_part = *tally;

		of_part.block = &part;
		if (end < block->instructions) {
			of_part.branch = NULL;
			of_part.taken = false;
		}
		err = err ?: filtered->tally(filtered->context, &of_part);
	}
	return err;
}
