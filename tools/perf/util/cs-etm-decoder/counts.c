// SPDX-License-Identifier: GPL-2.0
/* For tools that only count: one sample stands for all the equal ones. */
#include <errno.h>
#include <stdlib.h>

#include "util/sample-repeat.h"

#include "backend.h"

/* Distinct periodic samples; past this, they are delivered early. */
#define MAX_SUMS (1 << 18)

static int deliver_repeated(struct cs_etm_backend *etm, enum etmf_sample_type type,
			    const struct etmf_task *task, struct perf_sample *sample, u64 times)
{
	u64 before = etm->events[type].counted;

	etm->events[type].counted += times;
	if (before <= UINT32_MAX && etm->events[type].counted > UINT32_MAX)
		etmf_warn(
			&etm->capture.logger,
			"there are more samples than perf can count: '# Samples' and -n wrap.\n"
			"Percentages of the period, the event count and --show-total-period are exact.");
	sample__set_repeat(sample, times);
	return cs_etm__deliver(etm, type, task, sample);
}

static int deliver_count(struct cs_etm_backend *etm, enum etmf_sample_type type,
			 const struct etmf_tally *tally, u32 region, u64 ip, u64 addr)
{
	struct perf_sample sample = {
		.ip = ip,
		.addr = addr,
		.cpumode = cs_etm__cpumode(etm, tally->tables, region, ip),
		.cpu = tally->cpu,
		.period = 1,
	};

	return deliver_repeated(etm, type, tally->task, &sample, tally->times);
}

static int deliver_tally(void *context, const struct etmf_tally *tally)
{
	struct cs_etm_backend *etm = context;
	const struct etmf_branch *branch = tally->branch;
	u32 instructions =
		etm->counts_instructions && tally->block ? tally->block->instructions : 0;
	int err = 0;

	if (branch && branch->flags & etmf_sampler__branch_filter(&etm->itrace))
		err = deliver_count(etm, ETMF_SAMPLE_BRANCH, tally, branch->from_region,
				    branch->from, branch->to);
	for (u32 i = 0; !err && i < instructions; i++)
		err = deliver_count(etm, ETMF_SAMPLE_INSTRUCTION, tally, tally->block->region,
				    etmf_block__instruction(tally->tables, tally->block, i), 0);
	return err;
}

/* Branches, and instructions if every one is a sample, can be counted. The rest is sampled. */
int cs_etm__start_counts(struct cs_etm_backend *etm, struct etmf_itrace *rest)
{
	etm->counts_instructions =
		rest->instructions &&
		(!rest->period ||
		 (rest->period == 1 && rest->period_unit == ETMF_PERIOD_INSTRUCTIONS));
	if (!rest->branches && !etm->counts_instructions)
		return 0;
	rest->branches = false;
	rest->instructions &= !etm->counts_instructions;
	etm->counter = etmf_counter__new(deliver_tally, etm);
	if (!etm->counter)
		return -ENOMEM;
	if (sample_repeat__any_cpu)
		etmf_counter__ignore(etm->counter, ETMF_IGNORE_CPU);
	return 0;
}

/* Returns the number of the sample's origin, counting from 1, or 0 if out of memory. */
static u64 number_origin(struct cs_etm_backend *etm, const struct etmf_sample *sample)
{
	const struct etmf_slice *slice = sample->slice;
	struct cs_etm_origin origin = {
		.task = slice->task,
		.cpu = slice->cpu,
		.cpumode = cs_etm__cpumode(etm, slice->tables, sample->at.from_region,
					   sample->at.from),
	};
	u64 rest = (sample_repeat__any_cpu ? 0 : (u64)(u32)origin.cpu << 8) | origin.cpumode;
	u64 number = etmf_hash__get(&etm->origin_numbers, (uintptr_t)origin.task, rest);

	if (number)
		return number;
	if (etmf_array__push(&etm->origins, origin) ||
	    etmf_hash__set(&etm->origin_numbers, (uintptr_t)origin.task, rest, etm->origins.nr))
		return 0;
	return etm->origins.nr;
}

static int deliver_sums(struct cs_etm_backend *etm)
{
	int err = 0;

	for (size_t i = 0; !err && i < etm->sums.room; i++) {
		const struct etmf_hash_entry *sum = &etm->sums.entries[i];
		const struct cs_etm_origin *origin;
		struct perf_sample sample;

		if (!sum->value)
			continue;
		origin = &etm->origins.at[sum->key[1] - 1];
		sample = (struct perf_sample){
			.ip = sum->key[0],
			.cpumode = origin->cpumode,
			.cpu = origin->cpu,
			.period = etm->itrace.period,
		};
		err = deliver_repeated(etm, ETMF_SAMPLE_INSTRUCTION, origin->task, &sample,
				       sum->value);
	}
	etmf_hash__clear(&etm->sums);
	return err;
}

/* @sample is of an instruction, and has the whole period. */
int cs_etm__count_sample(struct cs_etm_backend *etm, const struct etmf_sample *sample)
{
	u64 origin = number_origin(etm, sample);

	if (!origin || etmf_hash__add(&etm->sums, sample->at.from, origin, 1))
		return -ENOMEM;
	return etm->sums.nr > MAX_SUMS ? deliver_sums(etm) : 0;
}

int cs_etm__flush_counts(struct cs_etm_backend *etm)
{
	return (etm->counter ? etmf_counter__flush(etm->counter) : 0) ?: deliver_sums(etm);
}

void cs_etm__free_counts(struct cs_etm_backend *etm)
{
	etmf_counter__free(etm->counter);
	etmf_hash__clear(&etm->sums);
	etmf_hash__clear(&etm->origin_numbers);
	free(etm->origins.at);
}
