// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>

#include "core/instruction.h"
#include "core/packet.h"
#include "core/util.h"
#include "flow/memo.h"

#define FIRST_TARGET_SLOTS (1 << 14)

int etmf_memo__init(struct etmf_graph *graph)
{
	graph->target_mask = FIRST_TARGET_SLOTS - 1;
	graph->target_index = calloc(FIRST_TARGET_SLOTS, sizeof(u32));
	if (!graph->target_index)
		return -ENOMEM;
	return etmf_array__reserve(&graph->targets, FIRST_TARGET_SLOTS / 2) ?:
		       etmf_array__push(&graph->targets, (struct etmf_target){});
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

static bool fill(struct etmf_graph *graph, u32 block, u8 header)
{
	struct trial trial = { .block = block };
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
	if (graph->error || run >> ETMF_CELL_RUN_BITS ||
	    (trial.return_stack && !set_returns(graph, run, &trial.returns)))
		return false;
	return !etmf_graph__failed(graph,
				   etmf_rows__add(&graph->rows, etmf_graph__at(graph, block), block,
						  (struct etmf_cell){ next, run, header }));
}

struct etmf_cell *etmf_memo__cell(struct etmf_graph *graph, u32 *link, u8 header)
{
	u32 block = etmf_memo__block(graph, *link), state = etmf_memo__state(graph, block);
	struct etmf_rows *rows = &graph->rows;

	if (!etmf_state__is_row(state) ||
	    etmf_rows__cell(rows->cells.at, state, header)->header != header) {
		/* A link that is in a cell moves with the array. */
		size_t link_cell =
			((uintptr_t)link - (uintptr_t)rows->cells.at) / sizeof(*rows->cells.at);
		bool in_cell = link_cell < rows->cells.nr;

		if (!fill(graph, block, header))
			return NULL;
		link = in_cell ? &rows->cells.at[link_cell].next : link;
		state = etmf_memo__state(graph, block);
	}
	*link = state;
	return etmf_rows__cell(rows->cells.at, state, header);
}

static u32 *target_slot(const struct etmf_graph *graph, const struct etmf_target *target)
{
	return etmf_memo__probe(graph, target->origin, target->address);
}

static int grow_target_index(struct etmf_graph *graph)
{
	u32 *larger = calloc(2 * ((size_t)graph->target_mask + 1), sizeof(u32));

	if (!larger)
		return -ENOMEM;
	free(graph->target_index);
	graph->target_index = larger;
	graph->target_mask = 2 * graph->target_mask + 1;
	for (size_t i = 1; i < graph->targets.nr; i++)
		*target_slot(graph, &graph->targets.at[i]) = i * sizeof(struct etmf_target);
	return 0;
}

struct etmf_target *etmf_memo__add_target(struct etmf_graph *graph,
					  const struct etmf_target *target)
{
	struct etmf_run *run = &graph->tables.runs.at[target->run];
	const struct etmf_block *block = etmf_graph__at(graph, run->block);
	u32 *slot;

	if (etmf_graph__region_of(graph, etmf_memo__block(graph, target->next))->dialect &
	    ETMF_DIALECT_RETURN_STACK) {
		struct etmf_returns returns = { { etmf_block__return_address(block) } };

		run->nr_calls = etmf_branch_kind__is_call(block->kind);
		if (!set_returns(graph, target->run, &returns))
			return NULL;
	}
	/* A second probe is a mispredicted branch, so the table is kept sparse. */
	if (graph->targets.nr > graph->target_mask / 3 &&
	    etmf_graph__failed(graph, grow_target_index(graph)))
		return NULL;
	slot = target_slot(graph, target);
	if (!*slot && !etmf_graph__failed(graph, etmf_array__push(&graph->targets, *target)))
		*slot = (graph->targets.nr - 1) * sizeof(*target);
	return graph->error ? NULL : etmf_memo__target(graph, *slot);
}
