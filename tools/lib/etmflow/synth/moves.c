// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <stdlib.h>

#include "core/instruction.h"
#include "core/util.h"
#include "synth/moves.h"

#define LONGEST_CALL 4

int etmf_plans__extend(struct etmf_plans *plans)
{
	int err = etmf_array__extend(&plans->moves, ETMF_FIRST_MOVE);

	err = err ?: etmf_array__extend(&plans->of_runs, plans->tables->runs.nr);
	return err ?: etmf_array__extend(&plans->of_steps, 2 * plans->tables->blocks.nr);
}

void etmf_plans__release(struct etmf_plans *plans)
{
	free(plans->of_runs.at);
	free(plans->of_steps.at);
	free(plans->moves.at);
}

static bool is_kernel(const struct etmf_region *region)
{
	return region->el || (region->mapping.image && region->mapping.image->kernel);
}

static int find(const struct etmf_plans *plans, u32 region, u64 address, bool entered,
		struct etmf_routine *routine)
{
	return plans->finder->find(plans->finder->context, &plans->tables->regions.at[region],
				   address, entered, routine);
}

static void aim(struct etmf_move *move, u64 target, const struct etmf_routine *routine)
{
	move->target = target;
	move->function = routine->function;
	move->area = routine->area;
	move->flags = routine->flags;
}

int etmf_move__to_block(struct etmf_move *move, const struct etmf_plans *plans,
			const struct etmf_block *block)
{
	struct etmf_routine routine;
	int err = find(plans, block->region, block->start, false, &routine);

	*move = (struct etmf_move){
		.to_kernel = is_kernel(&plans->tables->regions.at[block->region]),
	};
	if (!err)
		aim(move, block->start, &routine);
	return err;
}

static bool target_follows_call(const struct etmf_tables *tables, const struct etmf_block *block)
{
	const struct etmf_mapping *mapping = &tables->regions.at[block->target_region].mapping;
	u64 size = min_u64(block->target - mapping->start, LONGEST_CALL), available;
	const u8 *code = mapping->image ?
				 etmf_mapping__read(mapping, block->target - size, &available) :
				 NULL;

	return code && available >= size &&
	       etmf_code__ends_in_call(block->target_isa, code + size, size);
}

/*
 * Adds a move wherever the code runs on into another function, as far as the
 * address @reach. Leaves the function of that address in @routine.
 */
static int add_crossings(struct etmf_plans *plans, const struct etmf_block *block, u64 reach,
			 struct etmf_routine *routine)
{
	int err = find(plans, block->region, block->start, false, routine);

	for (u32 i = 1; !err && reach >= routine->end && i <= block->instructions; i++) {
		struct etmf_move move = { .kind = ETMF_MOVE_JUMP, .instructions = i };
		u64 address = i < block->instructions ?
				      etmf_block__instruction(plans->tables, block, i) :
				      block->start + block->size;
		u32 area = routine->area;

		if (address < routine->end || address > reach)
			continue;
		err = find(plans, block->region, address, false, routine);
		aim(&move, address, routine);
		if (!err && routine->area != area)
			err = etmf_array__push(&plans->moves, move);
	}
	return err;
}

/* Returns false if the jump stays in its function. */
static bool classify_jump(struct etmf_move *move, const struct etmf_block *block,
			  const struct etmf_routine *from)
{
	bool indirect = block->kind == ETMF_BRANCH_INDIRECT_JUMP;
	bool nameless = move->flags & ETMF_ROUTINE_NAMELESS;

	move->kind = ETMF_MOVE_LEAP;
	if (move->area == from->area)
		return indirect && nameless && move->follows_call;
	/* Nothing but a stub says that nameless code begins here, when a call ends just before. */
	if ((move->flags & ETMF_ROUTINE_ENTRY) ||
	    (nameless && (!indirect || !move->follows_call || (from->flags & ETMF_ROUTINE_STUB))))
		move->kind = ETMF_MOVE_TAIL_CALL;
	else if (!indirect)
		move->kind = ETMF_MOVE_JUMP;
	return true;
}

/* Returns false if the way out of @block is no move. */
static bool classify(struct etmf_move *move, const struct etmf_block *block,
		     const struct etmf_routine *from)
{
	bool has_target = block->flags & ETMF_BLOCK_HAS_TARGET;

	if (block->flags & ETMF_BLOCK_EXCEPTION) {
		move->kind = has_target ? ETMF_MOVE_EXCEPTION : ETMF_MOVE_UNSEEN_EXCEPTION;
		return !has_target || move->target != move->returns_to;
	}
	switch (block->kind) {
	case ETMF_BRANCH_EXCEPTION_RETURN:
		move->kind = ETMF_MOVE_EXCEPTION_RETURN;
		return true;
	case ETMF_BRANCH_RETURN:
		move->kind = ETMF_MOVE_RETURN;
		return has_target;
	case ETMF_BRANCH_CALL:
	case ETMF_BRANCH_INDIRECT_CALL:
		move->kind = ETMF_MOVE_CALL;
		/* A call of the next instruction only reads the program counter. */
		return has_target && (move->target != move->returns_to || move->area != from->area);
	default:
		return has_target && classify_jump(move, block, from);
	}
}

static int add_way_out(struct etmf_plans *plans, const struct etmf_block *block,
		       const struct etmf_routine *from)
{
	const struct etmf_region *regions = plans->tables->regions.at;
	struct etmf_move move = {
		.returns_to = block->start + block->size,
		.instructions = block->instructions,
		.from_kernel = is_kernel(&regions[block->region]),
		/* It matters for exceptions, and a kernel's code may not be mapped at all. */
		.to_kernel = !block->target_region || is_kernel(&regions[block->target_region]),
	};
	struct etmf_routine to = {};
	int err = 0;

	/* Most branches stay in their function. */
	if (block->kind == ETMF_BRANCH_JUMP && block->target_region == block->region &&
	    block->target >= etmf_block__last(block) && block->target < from->end)
		return 0;
	if (block->flags & ETMF_BLOCK_HAS_TARGET) {
		err = find(plans, block->target_region, block->target, false, &to);
		aim(&move, block->target, &to);
		move.follows_call = !etmf_branch_kind__is_direct(block->kind) &&
				    target_follows_call(plans->tables, block);
	}
	if (err || !classify(&move, block, from))
		return err;
	if ((to.flags & ETMF_ROUTINE_NAMELESS) &&
	    (move.kind == ETMF_MOVE_CALL || move.kind == ETMF_MOVE_TAIL_CALL ||
	     move.kind == ETMF_MOVE_EXCEPTION)) {
		err = find(plans, block->target_region, block->target, true, &to);
		move.function = to.function;
	}
	return err ?: etmf_array__push(&plans->moves, move);
}

/* The moves from @first on are one list. */
static u32 close_list(struct etmf_plans *plans, size_t first)
{
	if (plans->moves.nr == first)
		return ETMF_NO_MOVES;
	plans->moves.at[plans->moves.nr - 1].last = true;
	return (u32)first;
}

static int plan_step(struct etmf_plans *plans, u32 step)
{
	const struct etmf_block *block = etmf_step__block(plans->tables, step);
	bool taken = etmf_step__taken(step);
	size_t first = plans->moves.nr;
	struct etmf_routine routine;
	int err = add_crossings(plans, block,
				taken ? etmf_block__last(block) : block->start + block->size,
				&routine);

	if (!err && taken)
		err = add_way_out(plans, block, &routine);
	if (!err)
		plans->of_steps.at[step] =
			(struct etmf_plan){ block->instructions, close_list(plans, first) };
	return err;
}

static int copy_moves(struct etmf_plans *plans, u32 index, u32 instructions)
{
	for (bool last = index == ETMF_NO_MOVES; !last; index++) {
		struct etmf_move move = plans->moves.at[index];
		int err;

		last = move.last;
		move.last = false;
		move.instructions += instructions;
		err = etmf_array__push(&plans->moves, move);
		if (err)
			return err;
	}
	return 0;
}

int etmf_plans__make(struct etmf_plans *plans, u32 run)
{
	u32 steps[ETMF_MAX_RUN_STEPS], instructions = 0;
	unsigned int nr_steps = etmf_run__steps(plans->tables, run, steps);
	size_t first;
	int err = 0;

	for (unsigned int i = 0; !err && i < nr_steps; i++)
		if (plans->of_steps.at[steps[i]].move == ETMF_UNPLANNED)
			err = plan_step(plans, steps[i]);
	if (!err && nr_steps == 1) {
		plans->of_runs.at[run] = plans->of_steps.at[steps[0]];
		return 0;
	}

	first = plans->moves.nr;
	for (unsigned int i = 0; !err && i < nr_steps; i++) {
		err = copy_moves(plans, plans->of_steps.at[steps[i]].move, instructions);
		instructions += plans->of_steps.at[steps[i]].instructions;
	}
	if (!err)
		plans->of_runs.at[run] =
			(struct etmf_plan){ instructions, close_list(plans, first) };
	return err;
}
