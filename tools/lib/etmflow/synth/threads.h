/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A call stack for each thread, kept while the thread is away only if it cannot have run unseen. */
#ifndef ETMF_SYNTH_THREADS_H
#define ETMF_SYNTH_THREADS_H

#include "core/hash.h"
#include "synth/callstack.h"
#include "synth/slice.h"

struct etmf_thread_stack {
	struct etmf_callstack stack;
	/* Where it last ran, and how things stood. */
	const struct etmf_tables *tables;
	u32 stream;
	u64 stream_gaps;
	u64 losses;
};

/* A zeroed one is empty. */
struct etmf_thread_stacks {
	ETMF_ARRAY(struct etmf_thread_stack *) threads;
	struct etmf_hash index;
	ETMF_ARRAY(u64) stream_gaps;
	u64 losses; /* on any stream */
};

/*
 * The stack on which @slice runs. @previous is what its stream got last time,
 * or NULL. Returns NULL if out of memory.
 */
struct etmf_thread_stack *etmf_thread_stacks__enter(struct etmf_thread_stacks *stacks,
						    const struct etmf_slice *slice,
						    struct etmf_thread_stack *previous);
/* Call it for a gap, once its slice has been entered. */
void etmf_thread_stacks__mark(struct etmf_thread_stacks *stacks, const struct etmf_slice *slice);
void etmf_thread_stacks__release(struct etmf_thread_stacks *stacks);

#endif /* ETMF_SYNTH_THREADS_H */
