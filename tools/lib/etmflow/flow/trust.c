// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <stdlib.h>

#include "core/instruction.h"
#include "core/util.h"
#include "flow/memo.h"
#include "flow/trust.h"

/* A mismatch takes back the log to this agreement, counted from the end. */
#define AGREEMENTS_HELD 3
/* But no further than this: wrong code does not pass the checks for so many packets. */
#define MAX_WORDS_HELD 256
/* A tight loop has few places. This many agreements do instead, doubled for each mismatch. */
#define AGREEMENTS_TO_TRUST 64U
#define MAX_DOUBLINGS 10
/* When the trace ends, less is enough, and nothing is asked after an isolated mismatch. */
#define PLACES_TO_TRUST_AT_END 3
#define ISOLATED_MISMATCHES 2

enum evidence {
	NO_EVIDENCE,
	AGREES,
	LOOKS_WRONG
};

static const struct etmf_run *run_at(const struct etmf_trust *trust, u64 position)
{
	return &trust->graph->tables.runs.at[etmf_word__run(*etmf_log__word(trust->log, position))];
}

static const struct etmf_image *image_of(const struct etmf_trust *trust, const struct etmf_run *run)
{
	return etmf_graph__region_of(trust->graph, run->block)->mapping.image;
}

static enum evidence evidence_of(const struct etmf_trust *trust, u64 position)
{
	const struct etmf_run *run = run_at(trust, position);
	const struct etmf_block *block = etmf_graph__at(trust->graph, run->block);

	if (run == &trust->graph->tables.runs.at[ETMF_RUN_AGREED])
		return AGREES;
	if (run->nr_steps != 1 || !run->outcomes ||
	    !etmf_word__bytes(*etmf_log__word(trust->log, position)))
		return NO_EVIDENCE;
	if (block->flags & ETMF_BLOCK_EXCEPTION)
		return block->exception_kind == ETMF_EXCEPTION_SYSCALL ? AGREES : NO_EVIDENCE;
	if (!(block->flags & ETMF_BLOCK_HAS_TARGET) || etmf_branch_kind__is_direct(block->kind))
		return NO_EVIDENCE;
	/* Returns are so common that wrong code often meets one in time, but lands anywhere. */
	return block->flags & ETMF_BLOCK_ODD_RETURN ? LOOKS_WRONG : AGREES;
}

static struct etmf_doubt *doubt_about(const struct etmf_trust *trust,
				      const struct etmf_image *image)
{
	etmf_array__for_each(doubt, &trust->doubts)
		if (doubt->image == image)
			return doubt;
	return NULL;
}

static void agree(struct etmf_trust *trust, struct etmf_doubt *doubt, u64 place)
{
	u32 i = 0;

	while (i < doubt->nr_places && doubt->places[i] != place)
		i++;
	if (i == doubt->nr_places)
		doubt->places[doubt->nr_places++] = place;
	if (doubt->nr_places < ETMF_PLACES_TO_TRUST &&
	    ++doubt->agreements < AGREEMENTS_TO_TRUST << min_u64(doubt->mismatches, MAX_DOUBLINGS))
		return;
	doubt->open = false;
	doubt->first_held = ETMF_NO_POSITION;
	trust->nr_open--;
}

static void weigh(struct etmf_trust *trust, u64 end)
{
	for (u64 at = trust->weighed; trust->nr_open && at < end; at++) {
		const struct etmf_run *run = run_at(trust, at);
		enum evidence evidence = evidence_of(trust, at);
		struct etmf_doubt *doubt;

		if (run->nr_steps)
			trust->image = image_of(trust, run);
		doubt = doubt_about(trust, trust->image);
		if (!doubt || !doubt->open)
			continue;
		doubt->first_held = min_u64(doubt->first_held, at);
		if (evidence == LOOKS_WRONG)
			doubt->agreements = doubt->nr_places = 0;
		else if (evidence == AGREES)
			/* An address that merely repeats the position is new evidence each time. */
			agree(trust, doubt,
			      run->nr_steps ?
				      etmf_block__last(etmf_graph__at(trust->graph, run->block)) :
				      ~at);
	}
	trust->weighed = max_u64(trust->weighed, end);
}

/* The position after the last agreement that a mismatch at @end would leave standing. */
static u64 last_good_position(const struct etmf_trust *trust, u64 end)
{
	u64 first = max_u64(trust->log->released, end - min_u64(end, MAX_WORDS_HELD));
	unsigned int seen = 0;

	for (; end > first; end--)
		if (evidence_of(trust, end - 1) == AGREES && ++seen == AGREEMENTS_HELD)
			break;
	return end;
}

/* Empties the doubted image's runs in a part of the log, with a gap wherever some were. */
static void withhold(struct etmf_trust *trust, struct etmf_doubt *doubt, u64 from, u64 end)
{
	struct etmf_mark gap = {
		.type = ETMF_MARK_GAP,
		.cause = ETMF_GAP_WRONG_IMAGE,
		.value = doubt->address,
		.image = doubt->image,
	};
	struct etmf_loss loss = {};
	bool dropping = false;

	for (u64 at = from; at < end; at++) {
		const struct etmf_run *run = run_at(trust, at);
		u32 *word = etmf_log__word(trust->log, at);

		if (run->nr_steps) {
			bool doubted = image_of(trust, run) == doubt->image;

			if (doubted && !dropping)
				etmf_graph__failed(trust->graph,
						   etmf_log__mark(trust->log, at, gap));
			dropping = doubted;
		}
		if (dropping) {
			loss.bytes += etmf_word__bytes(*word);
			*word = ETMF_RUN_EMPTY;
		}
	}
	etmf_graph__failed(trust->graph,
			   etmf_losses__add(trust->losses, gap.cause, gap.image, gap.value, loss));
	doubt->first_held = ETMF_NO_POSITION;
	doubt->agreements = doubt->nr_places = 0;
}

void etmf_trust__mismatch(struct etmf_trust *trust, const struct etmf_image *image, u64 address)
{
	struct etmf_doubt first = { .image = image, .first_held = ETMF_NO_POSITION };
	struct etmf_doubt *doubt = doubt_about(trust, image);
	u64 end = etmf_log__end(trust->log), from;

	weigh(trust, end);
	if (!doubt) {
		if (etmf_graph__failed(trust->graph, etmf_array__push(&trust->doubts, first)))
			return;
		doubt = &trust->doubts.at[trust->doubts.nr - 1];
	}
	from = doubt->open ? doubt->first_held : last_good_position(trust, end);
	trust->nr_open += !doubt->open;
	doubt->open = true;
	doubt->mismatches++;
	doubt->address = address;
	withhold(trust, doubt, from, end);
}

u64 etmf_trust__limit(struct etmf_trust *trust, u64 end)
{
	u64 limit = ETMF_NO_POSITION;

	weigh(trust, end);
	etmf_array__for_each(doubt, &trust->doubts)
		limit = min_u64(limit, doubt->first_held);
	return min_u64(limit, last_good_position(trust, end));
}

void etmf_trust__decide(struct etmf_trust *trust, u64 end)
{
	weigh(trust, end);
	etmf_array__for_each(doubt, &trust->doubts) {
		if (doubt->first_held < end && doubt->mismatches > ISOLATED_MISMATCHES &&
		    doubt->nr_places < PLACES_TO_TRUST_AT_END)
			withhold(trust, doubt, doubt->first_held, end);
		doubt->first_held = ETMF_NO_POSITION;
	}
}

bool etmf_trust__agreed_since(const struct etmf_trust *trust, u64 position)
{
	for (; position < etmf_log__end(trust->log); position++)
		if (evidence_of(trust, position) == AGREES)
			return true;
	return false;
}

void etmf_trust__release(struct etmf_trust *trust)
{
	free(trust->doubts.at);
}
