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

#include "auxtrace/reader.h"
#include "core/util.h"
#include "flow/memo.h"

#define DEFAULT_GRAPH_BUDGET (96 << 20)
/* How much of the log may wait for a verdict or a timestamp: in all lanes, and in one. */
#define HELD_IN_ALL (1 << 22)
#define MAX_HELD (1 << 18)
#define MIN_HELD (1 << 14)

struct track {
	struct etmf_lane lane;
	const struct etmf_buffer *buffer;

	/* In ordered decoding. */
	struct etmf_reader *reader;
	ETMF_ARRAY(size_t) fragments; /* those of the buffer in which the source has bytes */
	size_t next_fragment;
	bool in_fragment; /* the one before that may still give slices */
	struct track *sibling; /* a ring of the tracks that take turns in one thread's stream */
	u64 rank; /* lower ranks come first, whatever their times */
	bool in_heap;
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
	int error;

	/* The common reader. In ordered decoding it only finds out which sources have bytes. */
	struct etmf_reader reader;
	ETMF_ARRAY(size_t) fragments_read; /* by buffer */
	size_t nr_fragments_read;
	size_t buffer;
	size_t next_lane;

	ETMF_ARRAY(struct track *) heap;
	struct track *last_track; /* gave the last slice, and is out of the heap */
	/* Over its budget, the graph is emptied once every slice that refers to it is out. */
	enum {
		DECODING,
		DRAINING,
		FORGOTTEN
	} phase;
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

static int find_track(struct etmf_scheduler *scheduler, const struct etmf_source *source,
		      struct track **found)
{
	u64 number = etmf_hash__get(&scheduler->track_index, scheduler->buffer, (uintptr_t)source);
	struct etmf_capture *capture = scheduler->capture;
	struct track *track;

	if (number) {
		*found = scheduler->tracks.at[number - 1];
		return 0;
	}
	track = calloc(1, sizeof(*track));
	if (!track)
		return -ENOMEM;
	if (etmf_array__push(&scheduler->tracks, track)) {
		free(track);
		return -ENOMEM;
	}
	*found = track;
	track->buffer = capture->buffers.at[scheduler->buffer];
	join_stream(scheduler, track);
	scheduler->env.max_held =
		min_u64(max_u64(HELD_IN_ALL / scheduler->nr_streams, MIN_HELD), MAX_HELD);
	if (scheduler->opts.order == ETMF_ORDER_SOURCE)
		track->rank = (u64)source->trace_id << 32 | scheduler->buffer;
	else if (capture->buffers_are_sessions)
		track->rank = scheduler->buffer;
	return etmf_hash__set(&scheduler->track_index, scheduler->buffer, (uintptr_t)source, scheduler->tracks.nr) ?:
		       etmf_lane__init(&track->lane, capture, &scheduler->opts, &scheduler->env, source);
}

static int lane_for_any_source(void *context, const struct etmf_source *source,
			       struct etmf_lane **lane)
{
	struct track *track;
	int err = find_track(context, source, &track);

	if (!err)
		*lane = &track->lane;
	return err;
}

static int note_source(void *context, const struct etmf_source *source,
		       struct etmf_lane **lane __attribute__((unused)))
{
	struct etmf_scheduler *scheduler = context;
	struct track *track;

	return find_track(scheduler, source, &track) ?:
						       etmf_array__push(&track->fragments,
									scheduler->fragments_read.at[scheduler->buffer] - 1);
}

static int lane_for_own_source(void *context, const struct etmf_source *source,
			       struct etmf_lane **lane)
{
	struct track *track = context;

	if (source == track->lane.source)
		*lane = &track->lane;
	return 0;
}

static void open_fragment(struct etmf_reader *reader, const struct etmf_buffer *buffer,
			  size_t index)
{
	etmf_reader__open(reader, &buffer->fragments.at[index], index + 1 == buffer->fragments.nr);
}

/* Gives the common reader a fragment. Returns 1, 0 if none is left, or -ENOMEM. */
static int open_unread(struct etmf_scheduler *scheduler)
{
	const struct etmf_decode_opts *opts = &scheduler->opts;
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
		if (!opts->wants ||
		    opts->wants(opts->wants_context, &buffer->fragments.at[index])) {
			open_fragment(&scheduler->reader, buffer, index);
			return 1;
		}
	}
	return 0;
}

/* Draining would release marks ahead of a step that came before them but still lacks its target. */
static bool awaits_target(const struct etmf_scheduler *scheduler)
{
	etmf_array__for_each(track, &scheduler->tracks)
		if ((*track)->lane.walker.log.reserved != ETMF_NO_POSITION)
			return true;
	return false;
}

static bool over_budget(const struct etmf_scheduler *scheduler)
{
	enum {
		GRACE = 4 << 20
	};
	size_t size = etmf_graph__size(&scheduler->graph), budget = scheduler->opts.graph_budget;

	return scheduler->phase == DECODING && size > budget &&
	       (size - budget > GRACE || !awaits_target(scheduler));
}

static void start_draining(struct etmf_scheduler *scheduler)
{
	scheduler->phase = DRAINING;
	etmf_array__for_each(track, &scheduler->tracks)
		etmf_walker__flush(&(*track)->lane.walker);
}

static int forget(struct etmf_scheduler *scheduler, struct etmf_slice *slice)
{
	const struct etmf_lane *any = &scheduler->tracks.at[0]->lane;

	*slice = (struct etmf_slice){
		.tables = &scheduler->graph.tables,
		.task = any->context.task,
		.stream = any->stream,
		.cpu = any->source->cpu,
		.mark = { .type = ETMF_MARK_FORGET },
		.start_time = any->timeline.now,
		.end_time = any->timeline.now,
	};
	etmf_array__for_each(track, &scheduler->tracks)
		etmf_lane__save(&(*track)->lane);
	scheduler->phase = FORGOTTEN;
	return 1;
}

static int renew_graph(struct etmf_scheduler *scheduler)
{
	int err;

	etmf_graph__release(&scheduler->graph);
	err = etmf_graph__init(&scheduler->graph) ?: etmf_memo__init(&scheduler->graph);
	if (err)
		return err;
	etmf_array__for_each(track, &scheduler->tracks)
		etmf_lane__resume(&(*track)->lane);
	scheduler->phase = DECODING;
	return 0;
}

static int next_in_any_order(struct etmf_scheduler *scheduler, struct etmf_slice *slice)
{
	struct etmf_reader *reader = &scheduler->reader;

	for (;;) {
		int ret;

		for (; scheduler->next_lane < reader->nr_lanes; scheduler->next_lane++)
			if (etmf_lane__next(reader->lanes[scheduler->next_lane], slice))
				return 1;
		scheduler->next_lane = 0;
		if (scheduler->phase == DRAINING)
			return forget(scheduler, slice);

		ret = reader->active ? 1 : open_unread(scheduler);
		if (ret <= 0)
			return ret;
		ret = etmf_reader__step(reader) ?: scheduler->graph.error;
		if (ret)
			return ret;
		if (scheduler->tracks.nr && over_budget(scheduler))
			start_draining(scheduler);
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

	return index < track->fragments.nr ? track->fragments.at[index] : SIZE_MAX;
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
	open_fragment(track->reader, track->buffer, fragment);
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
						       .context = track };
	}
	while (!etmf_lane__next(&track->lane, &track->slice)) {
		int err;

		if (scheduler->phase == DRAINING ||
		    (!track->reader->active && !open_own_fragment(track)))
			return 0;
		err = etmf_reader__step(track->reader) ?: scheduler->graph.error;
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

		if (err || scheduler->phase == DRAINING ||
		    (track->in_fragment && due_fragment(track) == fragment))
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

static int next_in_order(struct etmf_scheduler *scheduler, u64 until, bool renewed,
			 struct etmf_slice *slice)
{
	int err = 0;

	if (renewed || scheduler->nr_fragments_read < scheduler->capture->nr_fragments)
		err = survey(scheduler) ?: refill_all(scheduler);
	else if (scheduler->last_track)
		err = refill(scheduler, scheduler->last_track);
	scheduler->last_track = NULL;
	if (!err && scheduler->heap.nr && over_budget(scheduler))
		start_draining(scheduler);
	if (err)
		return err;

	if (!scheduler->heap.nr)
		return scheduler->phase == DRAINING ? forget(scheduler, slice) : 0;
	if (scheduler->opts.order == ETMF_ORDER_TIME && until != ETMF_NEVER &&
	    scheduler->heap.at[0]->slice.moment >= until)
		return 0;
	scheduler->last_track = pop_heap(scheduler);
	*slice = scheduler->last_track->slice;
	return 1;
}

int etmf_capture__next(struct etmf_capture *capture, u64 until, struct etmf_slice *slice)
{
	struct etmf_scheduler *scheduler = capture->scheduler;
	bool renewed = scheduler->phase == FORGOTTEN;
	int ret = scheduler->error;

	if (!ret && renewed)
		ret = renew_graph(scheduler);
	if (!ret && scheduler->opts.order == ETMF_ORDER_ANY)
		ret = next_in_any_order(scheduler, slice);
	else if (!ret)
		ret = next_in_order(scheduler, until, renewed, slice);
	scheduler->error = ret < 0 ? ret : scheduler->graph.error;
	return scheduler->error ?: ret;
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
	scheduler->error = renew_graph(scheduler);
	return scheduler->error;
}

void etmf_capture__stop(struct etmf_capture *capture)
{
	struct etmf_scheduler *scheduler = capture->scheduler;

	if (!scheduler)
		return;
	etmf_array__for_each(track, &scheduler->tracks) {
		etmf_lane__release(&(*track)->lane);
		free((*track)->reader);
		free((*track)->fragments.at);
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
