// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "core/util.h"
#include "flow/fast.h"
#include "flow/memo.h"
#include "flow/walker-internal.h"

/* With the return stack, each atom of a packet can add a run and a return. */
#define MAX_WORDS_PER_PACKET (2 * ETMF_MAX_RUN_STEPS)

/*
 * An address packet as masks, so that its form costs no branch. The payload's
 * fields move up by 0, 1 or 2 bits, and the history supplies the rest.
 */
struct form {
	u64 history[3];
	u64 unmoved;
	u64 by_one;
	u64 by_two;
	u64 t32;
	u64 size; /* 0 for a reserved header */
};

#define EXACT(n)                                      \
	{                                             \
		.history = { [n] = ~0ULL }, .size = 1 \
	}
#define A64(width, second, bytes)                                                         \
	{                                                                                 \
		.history = { ~0ULL << ((width)-1) << 1 },                                 \
		.unmoved = ~(~0ULL << ((width)-1) << 1) & ((bytes) > 3 ? ~0xffffULL : 0), \
		.by_one = (second), .by_two = 0x7f, .size = (bytes)                       \
	}
#define T32(width, bytes)                                                                     \
	{                                                                                     \
		.history = { ~0ULL << ((width)-1) << 1 },                                     \
		.unmoved = ~(~0ULL << ((width)-1) << 1) & ~0xffULL, .by_one = 0x7f, .t32 = 1, \
		.size = (bytes)                                                               \
	}
#define BOTH(header, form) [header] = form, [0x10 | (header)] = form

/* By the header's low four bits, under the top bit of the next byte. */
static const struct form forms[32] __attribute__((aligned(64))) = {
	BOTH(0x0, EXACT(0)),	       BOTH(0x1, EXACT(1)),	      BOTH(0x2, EXACT(2)),
	[0x05] = A64(9, 0, 2),	       [0x15] = A64(17, 0xff00, 3),   [0x06] = T32(8, 2),
	[0x16] = T32(16, 3),	       BOTH(0xa, A64(32, 0x7f00, 5)), BOTH(0xb, T32(32, 5)),
	BOTH(0xd, A64(64, 0x7f00, 9)), BOTH(0xe, T32(64, 9)),
};

/* The loop's variables. All that takes one is inlined, so they live in registers. */
struct loop {
	struct etmf_graph *graph;
	struct etmf_return_stack *returns;
	const struct etmf_cell *cells;
	u32 *out;
	u32 state;
	u32 view;
};

static always_inline void push_calls(struct loop *loop, u32 run)
{
	etmf_return_stack__push(loop->returns, &loop->graph->returns.at[run],
				loop->graph->tables.runs.at[run].nr_calls);
}

static always_inline const struct etmf_target *find_target(const struct loop *loop, u64 address)
{
	const struct etmf_target *target =
		etmf_memo__probe(loop->graph->targets, loop->graph->target_bits,
				 etmf_memo__origin(loop->view, loop->state), address);

	return likely(target->origin) ? target : NULL;
}

static always_inline void follow_target(struct loop *loop, const struct etmf_target *target,
					u32 bytes, const bool return_stack)
{
	*loop->out++ = etmf_word(target->run, bytes);
	loop->state = target->next;
	if (return_stack)
		push_calls(loop, target->run);
}

static always_inline const struct etmf_cell *find_cell(struct loop *loop, u8 header)
{
	size_t index = (size_t)loop->state + header - ETMF_FIRST_ATOM_HEADER;

	if (unlikely(!loop->cells[index].next)) {
		bool filled = etmf_memo__fill(loop->graph, loop->state, header);

		loop->cells = loop->graph->cells.at;
		if (!filled)
			return NULL;
	}
	return &loop->cells[index];
}

static always_inline bool follow_atoms(struct loop *loop, u8 header)
{
	const struct etmf_cell *cell;

	if (unlikely(loop->state & ETMF_STATE_AWAITING))
		return false;
	cell = find_cell(loop, header);
	if (unlikely(!cell))
		return false;
	*loop->out++ = cell->word;
	loop->state = cell->next;
	return true;
}

static always_inline bool predict_return(struct loop *loop)
{
	const struct etmf_target *target;

	if (unlikely(!loop->returns->depth))
		return false;
	target = find_target(loop, etmf_return_stack__top(loop->returns));
	if (unlikely(!target))
		return false;
	etmf_return_stack__pop(loop->returns);
	follow_target(loop, target, 0, true);
	return true;
}

/* Returns the atoms that it could not follow, as a header, or 0. */
static always_inline u8 follow_atoms_and_returns(struct loop *loop, u8 header)
{
	u32 bytes = 1;

	do {
		const struct etmf_cell *cell;
		u32 run;

		if ((loop->state & ETMF_STATE_AWAITING) && !predict_return(loop))
			break;
		cell = find_cell(loop, header);
		if (unlikely(!cell))
			break;
		run = etmf_word__run(cell->word);
		*loop->out++ = etmf_word(run, bytes);
		loop->state = cell->next;
		push_calls(loop, run);
		header = loop->graph->tables.runs.at[run].leftover;
		bytes = 0;
	} while (header);
	return header;
}

static void leave(struct etmf_walker *walker, u32 state, const u32 *out)
{
	const struct etmf_block *block;

	walker->log.words.nr = out - walker->log.words.at;
	walker->state = state & ETMF_STATE_AWAITING ? ETMF_WALK_AWAITING : ETMF_WALK_AT;
	walker->block = etmf_memo__block(walker->graph, state);
	block = etmf_walker__block(walker);
	walker->address = block->start | (block->isa == ETMF_ISA_T32);
}

static always_inline const u8 *run(struct etmf_walker *walker, u64 *history, u32 state,
				   const u8 *at, const u8 *end, const bool return_stack)
{
	struct loop loop = {
		.graph = walker->graph,
		.returns = &walker->returns,
		.cells = walker->graph->cells.at,
		.out = walker->log.words.at + walker->log.words.nr,
		.state = state,
		.view = walker->view,
	};
	const u32 *out_end = walker->log.words.at + walker->log.words.room - MAX_WORDS_PER_PACKET;
	u64 newest = history[0], middle = history[1], oldest = history[2];
	u8 leftover = 0;

	while (likely(at < end) && (!return_stack || likely(loop.out < out_end))) {
		const struct etmf_target *target;
		const struct form *form;
		u64 payload, address;
		u8 header = *at;

		if (header >= ETMF_FIRST_ATOM_HEADER) {
			if (!return_stack && unlikely(!follow_atoms(&loop, header)))
				break;
			if (return_stack)
				leftover = follow_atoms_and_returns(&loop, header);
			/* A packet of which nothing was followed is left for the walker whole. */
			at += leftover != header;
			if (unlikely(leftover)) {
				leftover = leftover == header ? 0 : leftover;
				break;
			}
			continue;
		}
		payload = load64(at + 1);
		form = &forms[(header & 0xf) | (payload >> 3 & 0x10)];
		if (unlikely(header >> 4 != 9 || !form->size))
			break;
		address = (newest & form->history[0]) | (middle & form->history[1]) |
			  (oldest & form->history[2]) | (payload & form->unmoved) |
			  (payload & form->by_one) << 1 | (payload & form->by_two) << 2 | form->t32;
		target = find_target(&loop, address);
		if (unlikely(!target))
			break;
		follow_target(&loop, target, form->size, return_stack);
		oldest = middle;
		middle = newest;
		newest = address;
		at += form->size;
	}

	history[0] = newest;
	history[1] = middle;
	history[2] = oldest;
	leave(walker, loop.state, loop.out);
	if (leftover) {
		u32 atoms, count = etmf_atoms__unpack(leftover, &atoms);

		etmf_walker__atoms(walker, atoms, count);
	}
	return at;
}

static noinline const u8 *run_plain(struct etmf_walker *walker, u64 *history, u32 state,
				    const u8 *at, const u8 *end)
{
	return run(walker, history, state, at, end, false);
}

static noinline const u8 *run_with_returns(struct etmf_walker *walker, u64 *history, u32 state,
					   const u8 *at, const u8 *end)
{
	return run(walker, history, state, at, end, true);
}

const u8 *etmf_fast__run(struct etmf_walker *walker, struct etmf_parser *parser, const u8 *at,
			 const u8 *end)
{
	struct etmf_graph *graph = walker->graph;
	size_t room = walker->log.words.nr + (end - at) + 2 * MAX_WORDS_PER_PACKET;
	u32 state = ETMF_STATE_AWAITING | walker->block;

	if (!walker->block || walker->prediction || walker->reserved_position != ETMF_NO_POSITION)
		return at;
	if (walker->state == ETMF_WALK_AT)
		state = etmf_memo__state(graph, walker->block);
	else if (etmf_walker__block(walker)->flags & ETMF_BLOCK_EXCEPTION)
		return at;
	etmf_graph__failed(graph, etmf_array__reserve(&walker->log.words, room));
	if (graph->error)
		return at;
	if (walker->unit->return_stack)
		return run_with_returns(walker, parser->addresses, state, at, end);
	return run_plain(walker, parser->addresses, state, at, end);
}
