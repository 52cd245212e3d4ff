// SPDX-License-Identifier: GPL-2.0
/* etmflow ranges: the address ranges that ran, in order. */
#include "builtin.h"
#include "job.h"
#include "run-cache.h"

struct ranges {
	struct output *output;
	struct run_cache cache;
	struct text lead;
};

static void render_range(void *context, struct text *text, const struct etmf_tables *tables,
			 u32 step)
{
	const struct etmf_block *block = etmf_step__block(tables, step);

	(void)context;
	if (!block->instructions)
		return;
	text__hex(text, block->start, 0);
	text__add(text, " ");
	text__hex(text, block->start + block->size, 0);
	text__add(text, " ");
	text__decimal(text, block->instructions, 0);
	text__add(text, "\n");
}

static int print_slice(void *consumer, const struct etmf_slice *slice)
{
	struct ranges *ranges = consumer;

	ranges->lead.nr = 0;
	text__hex(&ranges->lead, slice->trace_id, 0);
	text__add(&ranges->lead, " ");

	run_cache__begin(&ranges->cache, slice);
	run_cache__print(&ranges->cache, slice->words, slice->nr_words, &ranges->lead,
			 ranges->output);
	run_cache__end(&ranges->cache, slice);
	return 0;
}

static int run_ranges(struct job *job, void *settings)
{
	struct ranges ranges = { .output = &job->output, .cache.render = render_range };
	bool by_time = job->session->kind == ETMF_INPUT_PERF_DATA;
	int err = job__decode(job, by_time ? ETMF_ORDER_TIME : ETMF_ORDER_SOURCE, print_slice,
			      &ranges);

	(void)settings;
	run_cache__release(&ranges.cache);
	text__release(&ranges.lead);
	return job__conclude(job, err);
}

int cmd_ranges(int argc, char **argv)
{
	static const struct builtin builtin = {
		.usage.description =
			"Prints a line for each range of instructions that ran: ID START END INSTRUCTIONS.\n"
			"The trace ID and the addresses are in hex, and END is exclusive. A perf.data is\n"
			"listed in order of time, any other input source by source.\n",
		.usage.examples = "  etmflow ranges -i snapshot/\n"
				  "  etmflow ranges -i etf0.bin --image firmware.elf --id 0x10\n",
		.run = run_ranges,
	};

	return builtin__main(&builtin, NULL, argc, argv);
}
