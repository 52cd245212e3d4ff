// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "../console.h"
#include "script.h"

/* The instruction that faults does not complete, and so has no line of its own. */
static void describe_fault(struct script *script, const struct etmf_tables *tables,
			   const struct etmf_block *block)
{
	struct text *text = &script->last_fault;
	u64 address = block->start + block->size;
	struct liner *liner = &script->liner;
	const char *instruction = disassembler__text(&liner->disassembler, tables, block, address);
	struct location location;

	names__locate(&liner->names, &tables->regions.at[block->region], address, &location);
	text->nr = 0;
	text__format(text, "exception %u at %" PRIx64, block->exception_number, address);
	if (location.function)
		text__format(text, " %s+0x%" PRIx64, location.function, location.offset);
	if (*instruction)
		text__format(text, ": %s", instruction);
}

static void note_faults(struct script *script, const struct etmf_slice *slice)
{
	for (size_t word = 0; word < slice->nr_words; word++) {
		u32 steps[ETMF_MAX_RUN_STEPS];
		u32 nr = etmf_run__steps(slice->tables, etmf_word__run(slice->words[word]), steps);

		for (u32 i = 0; i < nr; i++) {
			const struct etmf_block *block = etmf_step__block(slice->tables, steps[i]);

			if (block->flags & ETMF_BLOCK_EXCEPTION &&
			    block->exception_kind == ETMF_EXCEPTION_FAULT)
				describe_fault(script, slice->tables, block);
		}
	}
}

static int list_slice(void *context, const struct etmf_slice *slice)
{
	struct script *script = context;
	const struct job *job = script->job;

	records__print(&script->records,
		       job->capture->moments_are_time ? slice->moment : ETMF_NEVER);
	if (job->options.filters.selection.last)
		note_faults(script, slice);
	return script->list(script->listing, slice);
}

int script__decode(struct script *script, consume_fn list, void *listing)
{
	script->list = list;
	script->listing = listing;
	return job__decode(script->job, ETMF_ORDER_TIME, list_slice, script);
}

void script__print_error(struct script *script, const struct etmf_slice *slice)
{
	struct etmf_sample sample = {
		.type = ETMF_SAMPLE_ERROR,
		.slice = slice,
		.at.from = slice->mark.value,
		.time = slice->time_kind == ETMF_TIME_UNKNOWN ? 0 : slice->end_time,
	};
	struct job *job = script->job;

	if (slice->mark.type != ETMF_MARK_GAP ||
	    !etmf_sampler__is_error(&job->options.itrace, slice->mark.cause))
		return;
	liner__add_sample(&script->liner, &sample, &job->output.text);
	output__flush_if_full(&job->output);
}
