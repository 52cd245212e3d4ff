/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Shared by the parts of the walker. */
#ifndef ETMF_FLOW_WALKER_INTERNAL_H
#define ETMF_FLOW_WALKER_INTERNAL_H

#include "flow/walker.h"

/* walker-log.c */
void etmf_walker__log_run(struct etmf_walker *walker, u32 run);
void etmf_walker__log_step(struct etmf_walker *walker, u32 block, bool taken);
void etmf_walker__log_mark(struct etmf_walker *walker, struct etmf_mark mark);
void etmf_walker__break(struct etmf_walker *walker, struct etmf_gap_site site, u32 instructions);
/* The element in hand cannot be followed. */
void etmf_walker__skip(struct etmf_walker *walker);
/* The trace disagrees with the walker's block, at @address, as @how says. */
void etmf_walker__mismatch(struct etmf_walker *walker, u64 address, const char *how);
void etmf_walker__blame(struct etmf_walker *walker, const struct etmf_image *image, u64 address,
			const char *how);

/* walker-place.c */
void etmf_walker__update_view(struct etmf_walker *walker);
/* Whether @timestamp lies long after the fragment was collected. */
bool etmf_walker__is_impossible_time(const struct etmf_walker *walker, u64 timestamp);
/* Whether @timestamp may bring another thread or other mappings. */
bool etmf_walker__is_moved_by(const struct etmf_walker *walker, u64 timestamp);
/* The region of @address in the walker's space, or 0. */
u32 etmf_walker__mapped_region(struct etmf_walker *walker, u64 address);
/* The same, but where nothing is mapped it tries the later mappings. */
u32 etmf_walker__region(struct etmf_walker *walker, u64 address);
/* Moves on to the fragment's later mappings, if they have other code at @address. */
bool etmf_walker__try_later_code(struct etmf_walker *walker, u64 address);

/* walker.c */
/*
 * Memoises the step of the block @awaited to @address, and changes nothing else.
 * Returns NULL if there is more to that step, which the walker must then take.
 */
struct etmf_target_slot *etmf_walker__learn(struct etmf_walker *walker, u32 awaited, u64 address);
/* Finds the block at the walker's position, predicting a return if one is awaited. */
bool etmf_walker__enter(struct etmf_walker *walker);
/* Logs the walker's block, and moves on. */
void etmf_walker__step(struct etmf_walker *walker, bool executed);
/* The same for @part, the start of the walker's block. */
void etmf_walker__step_part(struct etmf_walker *walker, const struct etmf_block *part);
void etmf_walker__move(struct etmf_walker *walker, u64 address);

/* An address as the processor has it: without the T32 bit, and 32 bits wide in AArch32. */
static inline u64 etmf_walker__pc(const struct etmf_walker *walker, u64 address)
{
	return address & (walker->context.aarch64 ? ~(u64)1 : UINT32_MAX - 1);
}

static inline enum etmf_isa etmf_walker__isa(const struct etmf_walker *walker, u64 address)
{
	if (walker->context.aarch64)
		return ETMF_ISA_A64;
	return address & 1 ? ETMF_ISA_T32 : ETMF_ISA_A32;
}

static inline struct etmf_block *etmf_walker__block(const struct etmf_walker *walker)
{
	return etmf_graph__at(walker->graph, walker->block);
}

static inline void etmf_walker__stand_at(struct etmf_walker *walker, u32 block)
{
	const struct etmf_block *at = etmf_graph__at(walker->graph, block);

	walker->block = block;
	walker->address = at->start | (at->isa == ETMF_ISA_T32);
}

static inline u64 etmf_walker__top_return(const struct etmf_walker *walker)
{
	return etmf_return_stack__at(&walker->returns, walker->graph, 0);
}

#endif /* ETMF_FLOW_WALKER_INTERNAL_H */
