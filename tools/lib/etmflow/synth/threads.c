// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <stdlib.h>

#include "synth/threads.h"

static struct etmf_thread_stack *find_or_add(struct etmf_thread_stacks *stacks,
					     const struct etmf_slice *slice)
{
	/* Every CPU has an idle thread 0, and unknown threads must not be mixed up. */
	u64 tid = (u32)slice->task->tid, owner = slice->task->tid > 0 ? 0 : slice->stream;
	u64 number = etmf_hash__get(&stacks->index, tid, owner);
	struct etmf_thread_stack *thread;

	if (number)
		return stacks->threads.at[number - 1];
	thread = calloc(1, sizeof(*thread));
	if (!thread || etmf_array__push(&stacks->threads, thread)) {
		free(thread);
		return NULL;
	}
	return etmf_hash__set(&stacks->index, tid, owner, stacks->threads.nr) ? NULL : thread;
}

static bool may_have_run_unseen(const struct etmf_thread_stacks *stacks,
				const struct etmf_thread_stack *thread,
				const struct etmf_slice *slice)
{
	/* Without time, streams are not in order with each other. */
	if (thread->stream != slice->stream && slice->time_kind == ETMF_TIME_UNKNOWN)
		return true;
	return thread->losses != stacks->losses ||
	       thread->stream_gaps != stacks->stream_gaps.at[thread->stream];
}

struct etmf_thread_stack *etmf_thread_stacks__enter(struct etmf_thread_stacks *stacks,
						    const struct etmf_slice *slice,
						    struct etmf_thread_stack *previous)
{
	struct etmf_thread_stack *thread = find_or_add(stacks, slice);
	bool stayed;

	if (!thread)
		return NULL;
	if (etmf_array__extend(&stacks->stream_gaps, (size_t)slice->stream + 1))
		return NULL;

	stayed = thread == previous && thread->stream == slice->stream;
	if (slice->first_step || (!stayed && may_have_run_unseen(stacks, thread, slice)))
		thread->stack.frames.nr = 0;
	if (thread->tables != slice->tables)
		etmf_callstack__forget_regions(&thread->stack);
	thread->tables = slice->tables;
	thread->stream = slice->stream;
	thread->stream_gaps = stacks->stream_gaps.at[slice->stream];
	thread->losses = stacks->losses;
	return thread;
}

void etmf_thread_stacks__mark(struct etmf_thread_stacks *stacks, const struct etmf_slice *slice)
{
	stacks->losses += slice->mark.cause != ETMF_GAP_TRACE_OFF;
	if (slice->stream < stacks->stream_gaps.nr)
		stacks->stream_gaps.at[slice->stream]++;
}

void etmf_thread_stacks__release(struct etmf_thread_stacks *stacks)
{
	etmf_array__for_each(thread, &stacks->threads) {
		free((*thread)->stack.frames.at);
		free(*thread);
	}
	free(stacks->threads.at);
	free(stacks->stream_gaps.at);
	etmf_hash__clear(&stacks->index);
}
