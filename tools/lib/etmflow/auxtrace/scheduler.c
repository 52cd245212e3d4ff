// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Decides what to decode next.
 *
 * With no order to keep, one reader goes through the buffers in turn and feeds
 * every lane. Otherwise each lane has a reader of its own, so that none has to
 * store trace while it waits for another, and a heap merges their slices.
 */
#include <errno.h>
#include <stdlib.h>

#include "auxtrace/relay.h"
#include "core/util.h"

#define DEFAULT_GRAPH_BUDGET (96 << 20)
/* How much of the log may wait for a verdict or a timestamp, in all lanes. */
#define HELD_IN_ALL (1 << 22)

struct track {
	struct etmf_lane lane;
	struct etmf_buffer *buffer;

	/* In ordered decoding. */
	struct etmf_reader *reader;
	struct etmf_relay relay; /* its legs are the fragments in which the source has bytes */
	size_t next_fragment;
	bool in_fragment; /* the one before that may still give slices */
	struct track *sibling; /* a ring of the tracks that take turns in one thread's stream */
	u64 rank; /* lower ranks come first, whatever their times */
	bool in_heap;
	bool past_skip;
	struct etmf_slice slice; /* the next one, while in the heap */
};

struct etmf_scheduler {
	struct etmf_capture *capture;
	struct etmf_decode_opts opts;
	struct etmf_graph graph;
	struct etmf_warnings warnings;
	struct etmf_walk_env env;
	ETMF_ARRAY(struct track *) tracks;
	struct etmf_hash track_index;
	u32 nr_streams;
	struct etmf_relay_team team;
	int error;

	/* The common reader. In ordered decoding it only finds out which sources have bytes. */
	struct etmf_reader reader;
	struct etmf_relay relay;
	ETMF_ARRAY(size_t) fragments_read; /* by buffer */
	size_t nr_fragments_read;
	size_t buffer;
	size_t next_lane;

	ETMF_ARRAY(struct track *) heap;
	struct track *last_track; /* gave the last slice, and is out of the heap */
	/* Over its budget, the graph is emptied, once the consumer has been told. */
	enum {
		DECODING,
		OVER_BUDGET,
		TELLING,
		TOLD
	} phase;
	struct etmf_slice forget;
};

/* @track is the last of the scheduler's. */
static void join_stream(struct etmf_scheduler *scheduler, struct track *track)
{
	struct track *first = NULL;

	if (track->buffer->per_thread)
		for (struct track **other = scheduler->tracks.at; !first && *other != track;
		     other++)
			if ((*other)->buffer == track->buffer)
				first = *other;
	track->lane.stream = first ? first->lane.stream : scheduler->nr_streams++;
	track->sibling = track;
	if (first && scheduler->opts.order == ETMF_ORDER_TIME) {
		track->sibling = first->sibling;
		first->sibling = track;
	}
}

static struct track *existing_track(const struct etmf_scheduler *scheduler,
				    const struct etmf_buffer *buffer,
				    const struct etmf_source *source)
{
	u64 number = etmf_hash__get(&scheduler->track_index, (uintptr_t)buffer, (uintptr_t)source);

	return number ? scheduler->tracks.at[number - 1] : NULL;
}

static const struct etmf_lane *existing_lane(void *scheduler, const struct etmf_buffer *buffer,
					     const struct etmf_source *source)
{
	const struct track *track = existing_track(scheduler, buffer, source);

	return track ? &track->lane : NULL;
}

/* For a source of the common reader's fragment. */
static int find_track(struct etmf_scheduler *scheduler, u8 slot, struct track **found)
{
	const struct etmf_source *source = scheduler->reader.fragment.route->sources[slot];
	struct etmf_capture *capture = scheduler->capture;
	struct etmf_buffer *buffer = capture->buffers.at[scheduler->buffer];
	struct track *track;

	*found = existing_track(scheduler, buffer, source);
	if (*found)
		return 0;
	track = calloc(1, sizeof(*track));
	if (!track)
		return -ENOMEM;
	if (etmf_array__push(&scheduler->tracks, track)) {
		free(track);
		return -ENOMEM;
	}
	*found = track;
	track->buffer = buffer;
	join_stream(scheduler, track);
	scheduler->env.max_held =
		min_u64(max_u64(HELD_IN_ALL / scheduler->nr_streams, ETMF_MIN_HELD), ETMF_MAX_HELD);
	if (scheduler->opts.order == ETMF_ORDER_SOURCE)
		track->rank = (u64)source->trace_id << 32 | scheduler->buffer;
	else if (capture->buffers_are_sessions)
		track->rank = scheduler->buffer;
	return etmf_hash__set(&scheduler->track_index, (uintptr_t)buffer, (uintptr_t)source, scheduler->tracks.nr) ?:
		       etmf_lane__init(&track->lane, capture, &scheduler->opts, &scheduler->env, source);
}

static int lane_for_any_source(void *context, u8 slot, struct etmf_lane **lane)
{
	struct track *track;
	int err = find_track(context, slot, &track);

	if (!err)
		*lane = &track->lane;
	return err;
}

static int note_source(void *context, u8 slot, struct etmf_lane **lane __attribute__((unused)))
{
	struct etmf_scheduler *scheduler = context;
	size_t index = scheduler->fragments_read.at[scheduler->buffer] - 1;
	struct track *track;
	int err = find_track(scheduler, slot, &track);

	return err   ?:
		       etmf_array__push(&track->relay.legs,
					(struct etmf_leg){ track->buffer, index });
}

static int lane_for_own_source(void *context, u8 slot, struct etmf_lane **lane)
{
	struct track *track = context;

	if (track->reader->fragment.route->sources[slot] == track->lane.source)
		*lane = &track->lane;
	return 0;
}

static bool is_wanted(const struct etmf_decode_opts *opts, const struct etmf_fragment *fragment)
{
	return !opts->wants || opts->wants(opts->wants_context, fragment);
}

/* Gives the common reader a fragment. Returns 1, 0 if none is left, or -ENOMEM. */
static int open_unread(struct etmf_scheduler *scheduler)
{
	struct etmf_capture *capture = scheduler->capture;

	while (scheduler->fragments_read.nr < capture->buffers.nr)
		if (etmf_array__push(&scheduler->fragments_read, 0))
			return -ENOMEM;

	while (scheduler->nr_fragments_read < capture->nr_fragments) {
		const struct etmf_buffer *buffer = capture->buffers.at[scheduler->buffer];
		size_t index = scheduler->fragments_read.at[scheduler->buffer];

		if (index == buffer->fragments.nr) {
			scheduler->buffer = (scheduler->buffer + 1) % capture->buffers.nr;
			continue;
		}
		scheduler->fragments_read.at[scheduler->buffer]++;
		scheduler->nr_fragments_read++;
		if (is_wanted(&scheduler->opts, &buffer->fragments.at[index])) {
			etmf_reader__open(&scheduler->reader, buffer, index);
			return 1;
		}
	}
	return 0;
}

static int step(struct etmf_scheduler *scheduler, struct etmf_relay *relay)
{
	int err = scheduler->team.crew ? etmf_relay__step(relay) : etmf_reader__step(relay->reader);

	if (etmf_graph__size(&scheduler->graph) > scheduler->opts.graph_budget)
		scheduler->phase = OVER_BUDGET;
	if (scheduler->graph.error == -E2BIG)
		return etmf_fail(
			&scheduler->capture->logger, -E2BIG,
			"the traced code changes too often: its address spaces pass the limit of %zu mappings",
			ETMF_MAX_MAPPINGS);
	return err ?: scheduler->graph.error;
}

/* What the lanes have logged gets its new ids, so that decoding goes on as if nothing happened. */
static int renew_graph(struct etmf_scheduler *scheduler)
{
	struct etmf_graph old;
	struct etmf_importer importer = { .from = &old.tables, .to = &scheduler->graph };
	int err = etmf_graph__renew(&scheduler->graph, &old);

	for (size_t i = 0; !err && i < scheduler->tracks.nr; i++) {
		struct track *track = scheduler->tracks.at[i];
		struct etmf_slice *slice = &track->slice;

		etmf_lane__carry_over(&track->lane, &importer);
		if (track->in_heap) {
			slice->first_step = etmf_importer__step(&importer, slice->first_step);
			slice->last_step = etmf_importer__step(&importer, slice->last_step);
		}
	}
	etmf_importer__release(&importer);
	etmf_graph__release(&old);
	scheduler->phase = DECODING;
	return err ?: scheduler->graph.error;
}

/* The mark comes in an empty slice that follows on from @slice. */
static void prepare_to_forget(struct etmf_scheduler *scheduler, const struct etmf_slice *slice)
{
	struct etmf_slice *forget = &scheduler->forget;

	*forget = *slice;
	forget->nr_words = forget->instructions = 0;
	forget->first_step = forget->last_step = 0;
	forget->times = NULL;
	forget->start_time = slice->end_time;
	forget->mark = (struct etmf_mark){ .type = ETMF_MARK_FORGET };
	scheduler->phase = TELLING;
}

static int next_in_any_order(struct etmf_scheduler *scheduler, struct etmf_slice *slice)
{
	struct etmf_reader *reader = &scheduler->reader;

	for (;;) {
		int ret;

		for (; scheduler->next_lane < reader->nr_lanes; scheduler->next_lane++)
			if (etmf_lane__next(reader->lanes[scheduler->next_lane], slice))
				return 1;
		if (etmf_relay__next_sums(&scheduler->relay, slice))
			return 1;
		scheduler->next_lane = 0;

		ret = reader->active ? 1 : open_unread(scheduler);
		if (ret <= 0)
			return ret;
		ret = step(scheduler, &scheduler->relay);
		if (ret)
			return ret;
	}
}

static bool comes_before(const struct track *a, const struct track *b)
{
	if (a->rank != b->rank)
		return a->rank < b->rank;
	if (a->lane.sort_key != b->lane.sort_key)
		return a->lane.sort_key < b->lane.sort_key;
	if (a->lane.fragment.file_offset != b->lane.fragment.file_offset)
		return a->lane.fragment.file_offset < b->lane.fragment.file_offset;
	return a->lane.source->trace_id < b->lane.source->trace_id;
}

static int push_heap(struct etmf_scheduler *scheduler, struct track *track)
{
	int err = etmf_array__push(&scheduler->heap, track);
	struct track **heap = scheduler->heap.at;
	size_t i = scheduler->heap.nr - 1;

	if (err)
		return err;
	for (; i && comes_before(track, heap[(i - 1) / 2]); i = (i - 1) / 2)
		heap[i] = heap[(i - 1) / 2];
	heap[i] = track;
	track->in_heap = true;
	return 0;
}

static struct track *pop_heap(struct etmf_scheduler *scheduler)
{
	struct track **heap = scheduler->heap.at, *first = heap[0],
		     *moved = heap[--scheduler->heap.nr];
	size_t i = 0, child;

	for (; (child = 2 * i + 1) < scheduler->heap.nr; i = child) {
		child += child + 1 < scheduler->heap.nr &&
			 comes_before(heap[child + 1], heap[child]);
		if (!comes_before(heap[child], moved))
			break;
		heap[i] = heap[child];
	}
	heap[i] = moved;
	first->in_heap = false;
	return first;
}

/* The fragment that the track is in, or is to read next; SIZE_MAX if there is none. */
static size_t due_fragment(const struct track *track)
{
	size_t index = track->next_fragment - track->in_fragment;

	return index < track->relay.legs.nr ? track->relay.legs.at[index].index : SIZE_MAX;
}

/* A thread is on one CPU at a time, so its fragments are in order whatever timestamps they lack. */
static size_t streams_fragment(const struct track *track)
{
	size_t earliest = due_fragment(track);

	for (const struct track *other = track->sibling; other != track; other = other->sibling)
		earliest = min_u64(earliest, due_fragment(other));
	return earliest;
}

static bool open_own_fragment(struct track *track)
{
	size_t fragment;

	track->in_fragment = false;
	fragment = due_fragment(track);
	if (fragment == SIZE_MAX || fragment != streams_fragment(track))
		return false;
	for (const struct track *other = track->sibling; other != track; other = other->sibling)
		if (!other->in_fragment)
			etmf_lane__follow(&track->lane, &other->lane);
	etmf_reader__open(track->reader, track->buffer, fragment);
	track->next_fragment++;
	track->in_fragment = true;
	return true;
}

/* Decodes until the track has a slice, and queues it; or until it has no more trace for now. */
static int refill_track(struct etmf_scheduler *scheduler, struct track *track)
{
	if (!track->reader) {
		track->reader = malloc(sizeof(*track->reader));
		if (!track->reader)
			return -ENOMEM;
		*track->reader = (struct etmf_reader){ .capture = scheduler->capture,
						       .lane_for = lane_for_own_source,
						       .context = track,
						       .opts = &scheduler->opts };
		track->relay.team = &scheduler->team;
		track->relay.reader = track->reader;
		track->relay.only_source = track->lane.source;
	}
	while (!etmf_lane__next(&track->lane, &track->slice)) {
		int err;

		if (!track->reader->active && !open_own_fragment(track))
			return 0;
		err = step(scheduler, &track->relay);
		if (err)
			return err;
	}
	return push_heap(scheduler, track);
}

/* Returns a track of @track's stream that has been waiting for the turn that has now come. */
static struct track *next_in_turn(struct track *track)
{
	size_t fragment = streams_fragment(track);

	for (struct track *other = track->sibling; other != track; other = other->sibling)
		if (fragment != SIZE_MAX && !other->in_fragment && due_fragment(other) == fragment)
			return other;
	return NULL;
}

static int refill(struct etmf_scheduler *scheduler, struct track *track)
{
	while (track) {
		size_t fragment = track->in_fragment ? due_fragment(track) : SIZE_MAX;
		int err = refill_track(scheduler, track);

		if (err || (track->in_fragment && due_fragment(track) == fragment))
			return err;
		track = next_in_turn(track);
	}
	return 0;
}

static int refill_all(struct etmf_scheduler *scheduler)
{
	int err = 0;

	etmf_array__for_each(track, &scheduler->tracks)
		if (!err && !(*track)->in_heap)
			err = refill(scheduler, *track);
	return err;
}

/* Finds out which sources have bytes in each fragment that is new. */
static int survey(struct etmf_scheduler *scheduler)
{
	int ret;

	while ((ret = open_unread(scheduler)) > 0)
		while (scheduler->reader.active)
			if ((ret = etmf_reader__step(&scheduler->reader)))
				return ret;
	return ret;
}

/* A stream that starts in mid-flow has its times right from its first timestamp on. */
static void catch_up(struct track *track, struct etmf_slice *slice)
{
	const struct etmf_lane *lane = &track->lane;

	slice->after_skip = track->buffer->skips_start && !track->past_skip;
	if (lane->fragment.starts_late && lane->source->unit.traces_time && !lane->opts->timeless)
		track->past_skip |= slice->mark.type == ETMF_MARK_TIME && lane->last_step;
	else
		track->past_skip |= slice->nr_words > 0;
	track->buffer->caught_up |= !slice->after_skip && slice->nr_words;
}

static int next_in_order(struct etmf_scheduler *scheduler, u64 until, struct etmf_slice *slice)
{
	int err = 0;

	if (scheduler->nr_fragments_read < scheduler->capture->nr_fragments)
		err = survey(scheduler) ?: refill_all(scheduler);
	else if (scheduler->last_track)
		err = refill(scheduler, scheduler->last_track);
	scheduler->last_track = NULL;
	if (err || !scheduler->heap.nr)
		return err;
	if (scheduler->opts.order == ETMF_ORDER_TIME && until != ETMF_NEVER &&
	    scheduler->heap.at[0]->slice.moment >= until)
		return 0;
	scheduler->last_track = pop_heap(scheduler);
	*slice = scheduler->last_track->slice;
	if (scheduler->last_track->buffer->shortened)
		catch_up(scheduler->last_track, slice);
	return 1;
}

int etmf_capture__next(struct etmf_capture *capture, u64 until, struct etmf_slice *slice)
{
	struct etmf_scheduler *scheduler = capture->scheduler;
	int ret = scheduler->error;

	if (!ret && scheduler->phase == TELLING) {
		*slice = scheduler->forget;
		scheduler->phase = TOLD;
		return 1;
	}
	if (!ret && scheduler->phase == TOLD)
		ret = renew_graph(scheduler);
	if (!ret && scheduler->opts.order == ETMF_ORDER_ANY)
		ret = next_in_any_order(scheduler, slice);
	else if (!ret)
		ret = next_in_order(scheduler, until, slice);
	if (ret > 0 && scheduler->phase == OVER_BUDGET)
		prepare_to_forget(scheduler, slice);
	scheduler->error = ret < 0 ? ret : scheduler->graph.error;
	return scheduler->error ?: ret;
}

/* The common reader goes through the buffers in turn. */
static int list_legs(struct etmf_scheduler *scheduler)
{
	etmf_array__for_each(buffer, &scheduler->capture->buffers)
		for (size_t i = 0; i < (*buffer)->fragments.nr; i++)
			if (is_wanted(&scheduler->opts, &(*buffer)->fragments.at[i]) &&
			    etmf_array__push(&scheduler->relay.legs,
					     (struct etmf_leg){ *buffer, i }))
				return -ENOMEM;
	return 0;
}

static int start_threads(struct etmf_scheduler *scheduler)
{
	scheduler->team.existing_lane = existing_lane;
	scheduler->team.context = scheduler;
	etmf_relay_team__start(&scheduler->team, scheduler->capture, &scheduler->opts,
			       &scheduler->env);
	return scheduler->team.crew && scheduler->opts.order == ETMF_ORDER_ANY ?
		       list_legs(scheduler) :
		       0;
}

int etmf_capture__start(struct etmf_capture *capture, const struct etmf_decode_opts *opts)
{
	struct etmf_scheduler *scheduler = calloc(1, sizeof(*scheduler));
	bool ordered = opts->order != ETMF_ORDER_ANY;

	if (!scheduler)
		return -ENOMEM;
	capture->scheduler = scheduler;
	scheduler->capture = capture;
	scheduler->opts = *opts;
	scheduler->opts.graph_budget = opts->graph_budget ?: DEFAULT_GRAPH_BUDGET;
	scheduler->opts.chunk_size = opts->chunk_size ?: ETMF_CHUNK_SIZE;
	scheduler->env = (struct etmf_walk_env){
		.graph = &scheduler->graph,
		.losses = &capture->account.losses,
		.warnings = &scheduler->warnings,
		.locator = &capture->locator,
		.clock = &capture->clock,
		.checks = !opts->no_checks,
		.memoise = !opts->no_memo,
		.uses_time = !opts->timeless && etmf_capture__dates_trace(capture),
		.marks_time = ordered && !opts->timeless,
		.marks_cycles = opts->cycles,
	};
	scheduler->reader.capture = capture;
	scheduler->reader.lane_for = ordered ? note_source : lane_for_any_source;
	scheduler->reader.context = scheduler;
	scheduler->reader.keeps_account = true;
	scheduler->reader.opts = &scheduler->opts;
	scheduler->relay.team = &scheduler->team;
	scheduler->relay.reader = &scheduler->reader;
	scheduler->error = etmf_graph__init(&scheduler->graph, NULL) ?: start_threads(scheduler);
	return scheduler->error;
}

void etmf_capture__stop(struct etmf_capture *capture)
{
	struct etmf_scheduler *scheduler = capture->scheduler;

	if (!scheduler)
		return;
	etmf_relay_team__stop(&scheduler->team);
	etmf_relay__release(&scheduler->relay);
	etmf_array__for_each(track, &scheduler->tracks) {
		etmf_lane__release(&(*track)->lane);
		free((*track)->reader);
		etmf_relay__release(&(*track)->relay);
		free(*track);
	}
	free(scheduler->tracks.at);
	free(scheduler->fragments_read.at);
	free(scheduler->heap.at);
	free(scheduler->warnings.doubts.at);
	etmf_hash__clear(&scheduler->track_index);
	etmf_graph__release(&scheduler->graph);
	free(scheduler);
	capture->scheduler = NULL;
}
