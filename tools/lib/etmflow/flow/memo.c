// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>

#include "core/instruction.h"
#include "core/packet.h"
#include "core/util.h"
#include "flow/memo.h"

#define FIRST_TARGET_BITS 11

static u32 add_row(struct etmf_graph *graph, u32 block)
{
	size_t state = graph->cells.nr;

	if (etmf_graph__failed(graph, etmf_array__reserve(&graph->cells, state + ETMF_ROW_CELLS) ?:
					      etmf_array__push(&graph->row_blocks, block)))
		return 0;
	memset(&graph->cells.at[state], 0, ETMF_ROW_CELLS * sizeof(struct etmf_cell));
	graph->cells.nr += ETMF_ROW_CELLS;
	return state;
}

int etmf_memo__init(struct etmf_graph *graph)
{
	graph->target_bits = FIRST_TARGET_BITS;
	graph->targets = calloc(BIT(FIRST_TARGET_BITS), sizeof(*graph->targets));
	if (!graph->targets)
		return -ENOMEM;
	/* Row 0 stays empty, so that 0 is no state. */
	add_row(graph, 0);
	return graph->error;
}

u32 etmf_memo__state(struct etmf_graph *graph, u32 block)
{
	struct etmf_block *start = etmf_graph__at(graph, block);

	if (!start->row)
		start->row = add_row(graph, block);
	return start->row;
}

static bool set_returns(struct etmf_graph *graph, u32 run, const struct etmf_returns *returns)
{
	size_t known = graph->returns.nr;

	if (run >= known) {
		if (etmf_graph__failed(graph,
				       etmf_array__reserve(&graph->returns, (size_t)run + 1)))
			return false;
		memset(&graph->returns.at[known], 0, (run - known) * sizeof(*returns));
		graph->returns.nr = run + 1;
	}
	graph->returns.at[run] = *returns;
	return true;
}

/* An atom packet, as far as it has been followed. */
struct trial {
	struct etmf_run run;
	struct etmf_returns returns;
	bool return_stack;
	bool awaiting;
	u32 block;
	u32 atoms;
	unsigned int nr_atoms;
};

static bool follow_atom(struct etmf_graph *graph, struct trial *trial)
{
	const struct etmf_block *block = etmf_graph__at(graph, trial->block);
	bool executed = trial->atoms & 1, taken = executed && block->kind;
	struct etmf_run *run = &trial->run;

	if ((block->flags & (ETMF_BLOCK_TAKES_ATOM | ETMF_BLOCK_UNDEFINED)) !=
		    ETMF_BLOCK_TAKES_ATOM ||
	    (!executed && !(block->flags & ETMF_BLOCK_MAY_FALL_THROUGH)))
		return false;
	trial->atoms >>= 1;
	trial->nr_atoms--;

	/* The step through an indirect branch is logged when its target is known. */
	if (taken && !(block->flags & ETMF_BLOCK_HAS_TARGET)) {
		trial->awaiting = true;
		return !etmf_branch_kind__is_direct(block->kind);
	}
	if (trial->return_stack && taken && block->kind == ETMF_BRANCH_CALL)
		trial->returns.addresses[run->nr_calls++] = etmf_block__return_address(block);
	run->instructions += block->instructions;
	run->outcomes |= (u32)taken << run->nr_steps++;
	run->nr_branches += taken;
	trial->block = etmf_graph__next(graph, trial->block, taken);
	return trial->block;
}

bool etmf_memo__fill(struct etmf_graph *graph, u32 state, u8 header)
{
	struct trial trial = { .block = etmf_memo__block(graph, state) };
	u32 next, run = ETMF_RUN_EMPTY;

	trial.run.block = trial.block;
	trial.return_stack =
		etmf_graph__region_of(graph, trial.block)->dialect & ETMF_DIALECT_RETURN_STACK;
	trial.nr_atoms = etmf_atoms__unpack(header, &trial.atoms);
	while (trial.nr_atoms && !trial.awaiting && trial.run.nr_calls < ETMF_MAX_RUN_CALLS)
		if (!follow_atom(graph, &trial))
			return false;
	if (trial.nr_atoms) {
		if (!trial.return_stack)
			return false;
		trial.run.leftover = etmf_atoms__pack(trial.atoms, trial.nr_atoms);
	}

	if (trial.run.nr_steps || trial.run.leftover)
		run = etmf_graph__add_run(graph, &trial.run);
	next = trial.awaiting ? ETMF_STATE_AWAITING | trial.block :
				etmf_memo__state(graph, trial.block);
	if (graph->error || (trial.return_stack && !set_returns(graph, run, &trial.returns)))
		return false;
	graph->cells.at[state + header % ETMF_ROW_CELLS] =
		(struct etmf_cell){ next, etmf_word(run, 1) };
	return true;
}

static int grow_targets(struct etmf_graph *graph)
{
	unsigned int bits = graph->target_bits + 1;
	struct etmf_target *larger = calloc((size_t)1 << bits, sizeof(*larger));

	if (!larger)
		return -ENOMEM;
	for (size_t i = 0; i < (size_t)1 << graph->target_bits; i++) {
		const struct etmf_target *old = &graph->targets[i];

		if (old->origin)
			*etmf_memo__probe(larger, bits, old->origin, old->address) = *old;
	}
	free(graph->targets);
	graph->targets = larger;
	graph->target_bits = bits;
	return 0;
}

void etmf_memo__add_target(struct etmf_graph *graph, const struct etmf_target *target)
{
	struct etmf_run *run = &graph->tables.runs.at[target->run];
	const struct etmf_block *block = etmf_graph__at(graph, run->block);
	struct etmf_target *entry;

	if (etmf_graph__region_of(graph, etmf_memo__block(graph, target->next))->dialect &
	    ETMF_DIALECT_RETURN_STACK) {
		struct etmf_returns returns = { { etmf_block__return_address(block) } };

		run->nr_calls = etmf_branch_kind__is_call(block->kind);
		if (!set_returns(graph, target->run, &returns))
			return;
	}
	/* A second probe is a mispredicted branch, so the table is kept sparse. */
	if (graph->nr_targets >= BIT(graph->target_bits - 2))
		etmf_graph__failed(graph, grow_targets(graph));
	if (graph->error)
		return;
	entry = etmf_memo__probe(graph->targets, graph->target_bits, target->origin,
				 target->address);
	graph->nr_targets += !entry->origin;
	*entry = *target;
}
