// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>

#include "core/hash.h"
#include "core/util.h"
#include "synth/counter.h"

/* Entries of threads that are not running; past this, all is tallied early. */
#define MAX_PARKED (1 << 18)
#define MIN_RUNS_TO_TALLY 2048
#define PREFETCH_RUNS 8

/* What a parked count is of: a run, or the begin or end sample of a step. */
enum subject {
	RUN,
	BEGIN,
	END
};

/*
 * Runs are counted in a plain array, for one thread on one CPU at a time. When
 * another comes, the counts are parked in a hash table.
 */
struct etmf_counter {
	etmf_tally_fn tally;
	void *context;
	const struct etmf_tables *tables;
	const struct etmf_task *task;
	s32 cpu;

	ETMF_ARRAY(u64) run_counts;
	ETMF_ARRAY(u32) counted_runs; /* those that are not 0, unless dense */
	u64 nr_words;
	/* After many words, searching the array costs less than listing each run as it comes. */
	bool dense;
	ETMF_ARRAY(u64) step_counts; /* all zero outside a flush */
	struct etmf_hash parked;
};

struct etmf_counter *etmf_counter__new(etmf_tally_fn tally, void *context)
{
	struct etmf_counter *counter = calloc(1, sizeof(*counter));

	if (counter) {
		counter->tally = tally;
		counter->context = context;
	}
	return counter;
}

void etmf_counter__free(struct etmf_counter *counter)
{
	if (!counter)
		return;
	free(counter->run_counts.at);
	free(counter->counted_runs.at);
	free(counter->step_counts.at);
	etmf_hash__clear(&counter->parked);
	free(counter);
}

/* An id needs 29 bits, the subject 2 and the CPU the upper half. */
static int park(struct etmf_counter *counter, enum subject subject, u32 id, u64 times)
{
	return etmf_hash__add(&counter->parked, (uintptr_t)counter->task,
			      (u64)(u32)counter->cpu << 32 | id << 2 | subject, times);
}

static int park_runs(struct etmf_counter *counter)
{
	int err = 0;

	etmf_array__for_each(run, &counter->counted_runs) {
		err = err ?: park(counter, RUN, *run, counter->run_counts.at[*run]);
		counter->run_counts.at[*run] = 0;
	}
	counter->counted_runs.nr = 0;
	return err;
}

static int tally_step(const struct etmf_counter *counter, struct etmf_tally tally, u32 step)
{
	struct etmf_branch branch;

	tally.block = etmf_step__block(tally.tables, step);
	tally.taken = etmf_step__taken(step);
	tally.branch = etmf_branch__of_step(tally.tables, step, &branch) ? &branch : NULL;
	return counter->tally(counter->context, &tally);
}

static int tally_parked(const struct etmf_counter *counter, const struct etmf_hash_entry *entry)
{
	enum subject subject = entry->key[1] & 3;
	u32 id = (u32)entry->key[1] >> 2, steps[ETMF_MAX_RUN_STEPS], nr_steps;
	struct etmf_branch branch;
	struct etmf_tally tally = {
		.tables = counter->tables,
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		.task = (const struct etmf_task *)(uintptr_t)entry->key[0],
		.cpu = (s32)(entry->key[1] >> 32),
		.times = entry->value,
		.branch = &branch,
	};
	int err = 0;

	if (subject != RUN) {
		(subject == BEGIN ? etmf_branch__begin : etmf_branch__end)(tally.tables, id,
									   &branch);
		return counter->tally(counter->context, &tally);
	}
	nr_steps = etmf_run__steps(tally.tables, id, steps);
	for (u32 i = 0; !err && i < nr_steps; i++)
		err = tally_step(counter, tally, steps[i]);
	return err;
}

#define extend_with_zeros(array, wanted) \
	(etmf_array__reserve(array, wanted) ?: zero_up_to((array)->at, &(array)->nr, wanted))

static int zero_up_to(u64 *counts, size_t *nr, size_t wanted)
{
	if (wanted > *nr) {
		memset(counts + *nr, 0, (wanted - *nr) * sizeof(*counts));
		*nr = wanted;
	}
	return 0;
}

/* Many runs share a step, so where there are many, they are added up by step first. */
static int tally_by_step(struct etmf_counter *counter)
{
	struct etmf_tally tally = { .tables = counter->tables,
				    .task = counter->task,
				    .cpu = counter->cpu };
	size_t nr_steps = 2 * counter->tables->blocks.nr;
	int err = extend_with_zeros(&counter->step_counts, nr_steps);
	u64 *step_counts = counter->step_counts.at;

	if (err)
		return err;
	etmf_array__for_each(run, &counter->counted_runs) {
		u32 steps[ETMF_MAX_RUN_STEPS];

		if (run + PREFETCH_RUNS < counter->counted_runs.at + counter->counted_runs.nr)
			__builtin_prefetch(
				&tally.tables->blocks
					 .at[tally.tables->runs.at[run[PREFETCH_RUNS]].block]);
		for (u32 i = etmf_run__steps(tally.tables, *run, steps); i--;)
			step_counts[steps[i]] += counter->run_counts.at[*run];
		counter->run_counts.at[*run] = 0;
	}
	counter->counted_runs.nr = 0;

	for (u32 step = 0; step < nr_steps; step++) {
		tally.times = step_counts[step];
		step_counts[step] = 0;
		if (tally.times && !err)
			err = tally_step(counter, tally, step);
	}
	return err;
}

static void list_counted_runs(struct etmf_counter *counter)
{
	if (counter->dense) {
		counter->counted_runs.nr = 0;
		for (u32 run = 0; run < counter->run_counts.nr; run++)
			if (counter->run_counts.at[run])
				counter->counted_runs.at[counter->counted_runs.nr++] = run;
	}
	counter->nr_words = 0;
	counter->dense = false;
}

/* Empties the array. A few runs are parked; for many, that would cost more than tallying them. */
static int set_aside(struct etmf_counter *counter)
{
	list_counted_runs(counter);
	if (counter->counted_runs.nr > MIN_RUNS_TO_TALLY &&
	    counter->counted_runs.nr > counter->tables->blocks.nr / 16)
		return tally_by_step(counter);
	return park_runs(counter);
}

int etmf_counter__flush(struct etmf_counter *counter)
{
	int err = set_aside(counter);

	for (size_t i = 0; !err && i < counter->parked.room; i++)
		if (counter->parked.entries[i].value)
			err = tally_parked(counter, &counter->parked.entries[i]);
	etmf_hash__clear(&counter->parked);
	return err;
}

static int count_runs(struct etmf_counter *counter, const u32 *words, size_t nr_words)
{
	size_t nr_runs = counter->tables->runs.nr;
	size_t room = counter->tables->runs.room;
	int err = etmf_array__reserve(&counter->run_counts, room)	    ?:
			  etmf_array__reserve(&counter->counted_runs, room) ?:
			  extend_with_zeros(&counter->run_counts, nr_runs);
	u32 *counted = counter->counted_runs.at;
	size_t nr_counted = counter->counted_runs.nr;
	u64 *counts = counter->run_counts.at;

	if (err)
		return err;
	counter->nr_words += nr_words;
	counter->dense |= counter->nr_words > 4 * (u64)nr_runs;
	if (counter->dense) {
#pragma GCC unroll 8
		for (size_t i = 0; i < nr_words; i++)
			counts[etmf_word__run(words[i])]++;
		return 0;
	}
	for (size_t i = 0; i < nr_words; i++) {
		u32 run = etmf_word__run(words[i]);

		if (unlikely(!counts[run]++))
			counted[nr_counted++] = run;
	}
	counter->counted_runs.nr = nr_counted;
	return 0;
}

int etmf_counter__feed(struct etmf_counter *counter, const struct etmf_slice *slice)
{
	int err = 0;

	if (slice->nr_words || slice->last_step) {
		if (slice->task != counter->task || slice->cpu != counter->cpu)
			err = set_aside(counter);
		counter->tables = slice->tables;
		counter->task = slice->task;
		counter->cpu = slice->cpu;
		err = err ?: count_runs(counter, slice->words, slice->nr_words);
	}
	if (!err && slice->first_step)
		err = park(counter, BEGIN, slice->first_step, 1);
	if (!err && slice->last_step && !slice->mark.final)
		err = park(counter, END, slice->last_step, 1);
	if (!err && (slice->mark.type == ETMF_MARK_FORGET || counter->parked.nr > MAX_PARKED))
		err = etmf_counter__flush(counter);
	return err;
}
