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

/* Returns 0 or -ENOMEM. Call this after etmf_graph__init(). */
int etmf_memo__init(struct etmf_graph *graph);

/* The state at the start of @block. */
static inline u32 etmf_memo__state(const struct etmf_graph *graph, u32 block)
{
	return etmf_graph__at(graph, block)->row ?: ETMF_STATE_NO_ROW | block;
}

static inline u32 etmf_memo__block(const struct etmf_graph *graph, u32 state)
{
	return etmf_state__is_row(state) ? graph->rows.owners[state] : state & ~ETMF_STATE_AWAITING;
}

/*
 * Returns the cell for the atom packet @header, filling it if need be, and brings
 * the state at @link, which led here, up to date. Returns NULL, leaving the packet
 * to the walker, if it does anything unusual; all that a check objects to is.
 */
struct etmf_cell *etmf_memo__cell(struct etmf_graph *graph, u32 *link, u8 header);

/* Remembers where an address led, and the run to log for it. */
void etmf_memo__add_target(struct etmf_graph *graph, const struct etmf_target *target);

static inline u64 etmf_memo__origin(u32 view, u32 state)
{
	return (u64)view << 32 | state;
}

/* Returns the slot that holds the target's number, or the free one where it belongs. */
static inline u32 *etmf_memo__probe(u32 *index, unsigned int bits,
				    const struct etmf_target *targets, u64 origin, u64 address)
{
	size_t i = (address + (origin << 24)) * 0x9e3779b97f4a7c15ULL >> (64 - bits);

	while (__builtin_expect(targets[index[i]].address != address ||
					targets[index[i]].origin != origin,
				0) &&
	       index[i])
		i = (i + 1) & (((size_t)1 << bits) - 1);
	return &index[i];
}

/* What the return stack gets for a call at the end of @block. */
static inline u64 etmf_block__return_address(const struct etmf_block *block)
{
	return (block->start + block->size) | (block->isa == ETMF_ISA_T32);
}

#endif /* ETMF_FLOW_MEMO_H */
