/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The calls and exceptions of one thread that were seen to begin, and not yet to end. */
#ifndef ETMF_SYNTH_CALLSTACK_H
#define ETMF_SYNTH_CALLSTACK_H

#include "flow/runs.h"

/* Past this depth the outer half is forgotten, so calls that never return use no more memory. */
#define ETMF_CALLSTACK_LIMIT 4096

struct etmf_frame {
	u64 address; /* to return to */
	u32 region; /* 0 if no longer known */
	bool exception;
};

/* A zeroed one is empty; free(frames.at) releases it. */
struct etmf_callstack {
	ETMF_ARRAY(struct etmf_frame) frames; /* outermost first */
};

/* Follows the way out of @block, which was taken. Returns 0 or -ENOMEM. */
int etmf_callstack__follow(struct etmf_callstack *stack, const struct etmf_block *block);

/* Copies at most @room of the outermost @depth frames, innermost first. Returns how many. */
u32 etmf_callstack__unwind(const struct etmf_callstack *stack, size_t depth,
			   struct etmf_frame *chain, u32 room);

/* Whether an open exception interrupted @address, and at what depth. */
bool etmf_callstack__interrupted(const struct etmf_callstack *stack, u64 address, size_t *depth);

void etmf_callstack__forget_regions(struct etmf_callstack *stack);

#endif /* ETMF_SYNTH_CALLSTACK_H */
