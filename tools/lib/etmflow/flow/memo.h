/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Memoised decoding: what a packet did the first time, it does every time.
 *
 * A state says where the flow is. At the start of a block it is the base of
 * that block's row, where an atom packet finds its cell. An address packet is
 * looked up, with the state, among the targets.
 */
#ifndef ETMF_FLOW_MEMO_H
#define ETMF_FLOW_MEMO_H

#include "flow/graph.h"

/* States that are a block's id and not a base: one that has no row yet, and one that has run. */
#define ETMF_STATE_NO_ROW 0x80000000U
#define ETMF_STATE_AWAITING 0xc0000000U

static inline u32 etmf_word(u32 run, u32 bytes)
{
	return run | bytes << ETMF_RUN_ID_BITS;
}

static inline u32 etmf_word__bytes(u32 word)
{
	return word >> ETMF_RUN_ID_BITS;
}

static inline bool etmf_state__is_row(u32 state)
{
	return state < ETMF_STATE_NO_ROW;
}

static inline bool etmf_state__is_awaiting(u32 state)
{
	return state >= ETMF_STATE_AWAITING;
}

/* For etmf_graph__init(). Returns 0 or -ENOMEM. */
int etmf_memo__init(struct etmf_graph *graph);

/* The state at the start of @block. */
static inline u32 etmf_memo__state(const struct etmf_graph *graph, u32 block)
{
	return etmf_graph__at(graph, block)->row ?: ETMF_STATE_NO_ROW | block;
}

static inline u32 etmf_memo__block(const struct etmf_graph *graph, u32 state)
{
	return etmf_state__is_row(state) ? graph->rows.owners.at[state] :
					   state & ~ETMF_STATE_AWAITING;
}

/*
 * Returns the cell for the atom packet @header, filling it if need be, and brings
 * the state at @link, which led here, up to date. Returns NULL, leaving the packet
 * to the walker, if it does anything unusual; all that a check objects to is.
 */
struct etmf_cell *etmf_memo__cell(struct etmf_graph *graph, u32 *link, u8 header);

/* Remembers where an address led, and the run to log for it. Returns NULL if out of memory. */
struct etmf_target *etmf_memo__add_target(struct etmf_graph *graph,
					  const struct etmf_target *target);

static inline u64 etmf_memo__origin(u32 view, u32 state)
{
	return (u64)view << 32 | state;
}

/* Slots of the index hold byte offsets, which saves the hot loop a multiplication. */
static inline struct etmf_target *etmf_memo__target(const struct etmf_graph *graph, u32 slot)
{
	return (struct etmf_target *)((char *)graph->targets.at + slot);
}

/* Returns the slot that holds the target, or the free one where it belongs. */
static inline u32 *etmf_memo__probe(const struct etmf_graph *graph, u64 origin, u64 address)
{
	/* The state is the last to be known, so it takes no part in the slow step. */
	u32 i = (u32)((address + (origin >> 32)) * 0x9e3779b97f4a7c15ULL >> 32) + (u32)origin * 5;

	for (;; i++) {
		u32 *slot = &graph->target_index[i & graph->target_mask];
		const struct etmf_target *target = etmf_memo__target(graph, *slot);

		if (__builtin_expect(target->address == address && target->origin == origin, 1) ||
		    !*slot)
			return slot;
	}
}

static inline struct etmf_target *etmf_memo__find(const struct etmf_graph *graph, u64 origin,
						  u64 address)
{
	u32 slot = *etmf_memo__probe(graph, origin, address);

	return __builtin_expect(slot, 1) ? etmf_memo__target(graph, slot) : NULL;
}

/* What the return stack gets for a call at the end of @block. */
static inline u64 etmf_block__return_address(const struct etmf_block *block)
{
	return (block->start + block->size) | (block->isa == ETMF_ISA_T32);
}

#endif /* ETMF_FLOW_MEMO_H */
