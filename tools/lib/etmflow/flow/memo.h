/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Memoised decoding: what a packet did the first time, it does every time.
 *
 * A state says where the flow is. At the start of a block it is the offset of
 * that block's row: 64 cells, one for each atom packet. After an indirect
 * branch it is that block's id under ETMF_STATE_AWAITING. An address packet is
 * looked up, with the state, in the table of targets.
 */
#ifndef ETMF_FLOW_MEMO_H
#define ETMF_FLOW_MEMO_H

#include "flow/graph.h"

#define ETMF_ROW_CELLS 64
#define ETMF_STATE_AWAITING 0x80000000U

static inline u32 etmf_word(u32 run, u32 bytes)
{
	return run | bytes << ETMF_RUN_ID_BITS;
}

static inline u32 etmf_word__bytes(u32 word)
{
	return word >> ETMF_RUN_ID_BITS;
}

/* Returns 0 or -ENOMEM. Call this after etmf_graph__init(). */
int etmf_memo__init(struct etmf_graph *graph);

/* The state at the start of @block, or 0 if memory ran out. */
u32 etmf_memo__state(struct etmf_graph *graph, u32 block);

static inline u32 etmf_memo__block(const struct etmf_graph *graph, u32 state)
{
	if (state & ETMF_STATE_AWAITING)
		return state & ~ETMF_STATE_AWAITING;
	return graph->row_blocks.at[state / ETMF_ROW_CELLS];
}

/*
 * Fills the cell for the atom packet @header. Returns false, leaving it to the
 * walker, if the packet does anything unusual; all that a check objects to is.
 */
bool etmf_memo__fill(struct etmf_graph *graph, u32 state, u8 header);

/* Remembers where an address led, and the run to log for it. */
void etmf_memo__add_target(struct etmf_graph *graph, const struct etmf_target *target);

static inline u64 etmf_memo__origin(u32 view, u32 state)
{
	return (u64)view << 32 | state;
}

/* Returns the entry, or the free one where it belongs. */
static inline struct etmf_target *etmf_memo__probe(struct etmf_target *targets, unsigned int bits,
						   u64 origin, u64 address)
{
	size_t i = (address + (origin << 24)) * 0x9e3779b97f4a7c15ULL >> (64 - bits);

	while (__builtin_expect(targets[i].address != address || targets[i].origin != origin, 0) &&
	       targets[i].origin)
		i = (i + 1) & (((size_t)1 << bits) - 1);
	return &targets[i];
}

/* What the return stack gets for a call at the end of @block. */
static inline u64 etmf_block__return_address(const struct etmf_block *block)
{
	return (block->start + block->size) | (block->isa == ETMF_ISA_T32);
}

#endif /* ETMF_FLOW_MEMO_H */
