/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SAMPLE_REPEAT_H
#define __PERF_SAMPLE_REPEAT_H

#include "sample.h"

struct hists;

/* The sample stands for sample->insn_cnt equal ones, and its period is the sum of theirs. */
#define PERF_IP_FLAG_REPEATED (1U << 31)

/* Set by a tool that only counts samples, and so needs no time or order. */
extern bool sample_repeat__accepted;
/* Nor does it look at the CPU, so a sample may stand for those of several. */
extern bool sample_repeat__any_cpu;

static inline u64 sample__repeat(const struct perf_sample *sample)
{
	return sample->flags & PERF_IP_FLAG_REPEATED ? sample->insn_cnt : 1;
}

static inline void sample__set_repeat(struct perf_sample *sample, u64 times)
{
	sample->flags |= PERF_IP_FLAG_REPEATED;
	sample->insn_cnt = times;
	sample->period *= times;
}

void hists__add_nr_samples(struct hists *hists, const struct perf_sample *sample, bool filtered);

#endif /* __PERF_SAMPLE_REPEAT_H */
