// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * The hot loop. The words that it logs depend on the trace alone, and never on what
 * was memoised before: threads with different graphs must log the same.
 */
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
	struct etmf_walker *walker;
	struct etmf_graph *graph;
	struct etmf_return_stack *returns;
	struct etmf_cell *cells;
	u32 *out;
	u32 state;
	u32 *link; /* where the state was read from */
	u64 view; /* as the upper half of an origin */
};

static always_inline void push_calls(struct loop *loop, u32 run)
{
	etmf_return_stack__push(loop->returns, &loop->graph->returns.at[run],
				loop->graph->tables.runs.at[run].nr_calls);
}

static always_inline struct etmf_target *find_target(struct loop *loop, u64 address)
{
	struct etmf_target *target =
		etmf_memo__find(loop->graph, loop->view | loop->state, address);

	if (likely(target) || !etmf_state__is_awaiting(loop->state))
		return target;
	loop->link = NULL;
	return etmf_walker__learn(loop->walker, loop->state & ~ETMF_STATE_AWAITING, address);
}

static always_inline void follow(struct loop *loop, u32 *link, u32 run, u32 bytes,
				 const bool return_stack)
{
	loop->link = link;
	loop->state = *link;
	*loop->out++ = etmf_word(run, bytes);
	if (return_stack)
		push_calls(loop, run);
}

static always_inline struct etmf_cell *find_cell(struct loop *loop, u8 header)
{
	struct etmf_cell *cell;

	if (likely(etmf_state__is_row(loop->state))) {
		cell = etmf_rows__cell(loop->cells, loop->state, header);
		if (likely(cell->header == header))
			return cell;
	}
	if (etmf_state__is_awaiting(loop->state))
		return NULL;
	cell = etmf_memo__cell(loop->graph, loop->link, header);
	loop->cells = loop->graph->rows.cells.at;
	loop->link = NULL;
	return cell;
}

static always_inline bool follow_atoms(struct loop *loop, u8 header)
{
	struct etmf_cell *cell = find_cell(loop, header);

	if (likely(cell))
		follow(loop, &cell->next, cell->run, 1, false);
	return cell;
}

static always_inline bool predict_return(struct loop *loop)
{
	struct etmf_target *target;

	if (unlikely(!loop->returns->depth))
		return false;
	target = find_target(loop, etmf_return_stack__top(loop->returns));
	if (unlikely(!target))
		return false;
	etmf_return_stack__pop(loop->returns);
	follow(loop, &target->next, target->run, 0, true);
	return true;
}

/* Returns the atoms that it could not follow, as a header, or 0. */
static always_inline u8 follow_atoms_and_returns(struct loop *loop, u8 header)
{
	u32 bytes = 1;

	do {
		struct etmf_cell *cell;

		if (etmf_state__is_awaiting(loop->state) && !predict_return(loop))
			break;
		cell = find_cell(loop, header);
		if (unlikely(!cell))
			break;
		follow(loop, &cell->next, cell->run, bytes, true);
		header = loop->graph->tables.runs.at[cell->run].leftover;
		bytes = 0;
	} while (header);
	return header;
}

/* Takes a timestamp or a cycle count that nobody is waiting for. Returns its size, or 0. */
static noinline size_t pass_time(struct etmf_decoder *decoder, struct etmf_parser *parser,
				 const u8 *at)
{
	struct etmf_walker *walker = decoder->walker;
	bool is_timestamp = *at >> 1 == 1, is_count = *at >= 0x0c && *at < 0x20;
	struct etmf_packet packet;

	if (is_timestamp ? walker->env->marks_time : !is_count || walker->env->marks_cycles)
		return 0;
	/* The walker may parse it again, and that changes nothing. */
	etmf_parser__next(parser, at, ETMF_MAX_PACKET, &packet);
	if (packet.type == ETMF_PACKET_BAD ||
	    (is_timestamp && etmf_walker__is_moved_by(walker, packet.value)))
		return 0;
	decoder->counts.timestamp_bytes += packet.size;
	if (is_timestamp)
		etmf_decoder__timestamp(decoder, packet.value);
	return packet.size;
}

static void leave(struct etmf_walker *walker, u32 state, const u32 *out)
{
	walker->log.words.nr = out - walker->log.words.at;
	walker->state = etmf_state__is_awaiting(state) ? ETMF_WALK_AWAITING : ETMF_WALK_AT;
	etmf_walker__stand_at(walker, etmf_memo__block(walker->graph, state));
}

static always_inline const u8 *run(struct etmf_decoder *decoder, struct etmf_parser *parser,
				   u32 state, const u8 *at, const u8 *end, const bool return_stack)
{
	struct etmf_walker *walker = decoder->walker;
	u64 *history = parser->addresses;
	struct loop loop = {
		.walker = walker,
		.graph = walker->graph,
		.returns = &walker->returns,
		.cells = walker->graph->rows.cells.at,
		.out = walker->log.words.at + walker->log.words.nr,
		.state = state,
		.link = &state,
		.view = etmf_memo__origin(walker->view, 0),
	};
	const u32 *out_end = walker->log.words.at + walker->log.words.room - MAX_WORDS_PER_PACKET;
	u64 newest = history[0], middle = history[1], oldest = history[2];
	u8 leftover = 0;

	while (likely(at < end) && (!return_stack || likely(loop.out < out_end))) {
		struct etmf_target *target;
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
		if (unlikely(header >> 4 != 9)) {
			size_t size = pass_time(decoder, parser, at);

			if (!size)
				break;
			at += size;
			continue;
		}
		payload = load64(at + 1);
		form = &forms[(header & 0xf) | (payload >> 3 & 0x10)];
		if (unlikely(!form->size))
			break;
		address = (newest & form->history[0]) | (middle & form->history[1]) |
			  (oldest & form->history[2]) | (payload & form->unmoved) |
			  (payload & form->by_one) << 1 | (payload & form->by_two) << 2 | form->t32;
		target = find_target(&loop, address);
		if (unlikely(!target))
			break;
		follow(&loop, &target->next, target->run, form->size, return_stack);
		oldest = middle;
		middle = newest;
		newest = address;
		at += form->size;
	}

	history[0] = newest;
	history[1] = middle;
	history[2] = oldest;
	leave(walker, loop.state, loop.out);
	/* An address may have missed only because the row that it follows has moved. */
	if (loop.link && walker->state == ETMF_WALK_AT)
		*loop.link = etmf_memo__state(walker->graph, walker->block);
	if (leftover) {
		u32 atoms, count = etmf_atoms__unpack(leftover, &atoms);

		etmf_walker__atoms(walker, atoms, count);
	}
	return at;
}

static noinline const u8 *run_plain(struct etmf_decoder *decoder, struct etmf_parser *parser,
				    u32 state, const u8 *at, const u8 *end)
{
	return run(decoder, parser, state, at, end, false);
}

static noinline const u8 *run_with_returns(struct etmf_decoder *decoder, struct etmf_parser *parser,
					   u32 state, const u8 *at, const u8 *end)
{
	return run(decoder, parser, state, at, end, true);
}

static const u8 *run_until_full(struct etmf_decoder *decoder, struct etmf_parser *parser,
				const u8 *at, const u8 *end)
{
	struct etmf_walker *walker = decoder->walker;
	struct etmf_graph *graph = walker->graph;
	size_t room = walker->log.words.nr + (end - at) + 2 * MAX_WORDS_PER_PACKET;
	u32 state = ETMF_STATE_AWAITING | walker->block;

	if (!walker->block || walker->prediction || walker->log.reserved != ETMF_NO_POSITION)
		return at;
	if (walker->state == ETMF_WALK_AT)
		state = etmf_memo__state(graph, walker->block);
	else if (etmf_walker__block(walker)->flags & ETMF_BLOCK_EXCEPTION)
		return at;
	etmf_graph__failed(graph, etmf_array__reserve(&walker->log.words, room));
	if (graph->error)
		return at;
	if (walker->unit->return_stack)
		return run_with_returns(decoder, parser, state, at, end);
	return run_plain(decoder, parser, state, at, end);
}

const u8 *etmf_fast__run(struct etmf_decoder *decoder, struct etmf_parser *parser, const u8 *at,
			 const u8 *end)
{
	const struct etmf_log *log = &decoder->walker->log;
	const u8 *start;

	do {
		start = at;
		at = run_until_full(decoder, parser, at, end);
	} while (at > start && at < end && log->words.nr + MAX_WORDS_PER_PACKET >= log->words.room);
	return at;
}
