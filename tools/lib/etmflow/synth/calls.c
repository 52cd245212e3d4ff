// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Finds each slice's thread, judges whether it can have run unseen, and plays its moves. */
#include <errno.h>
#include <stdlib.h>

#include "core/hash.h"
#include "core/instruction.h"
#include "core/util.h"
#include "synth/callframes.h"

#define BATCH_WORDS 512

struct stream {
	struct etmf_call_thread *thread; /* the last to run */
};

struct etmf_calls {
	struct etmf_frame_editor editor;
	ETMF_ARRAY(struct etmf_plans) plans; /* for each of the tables */
	ETMF_ARRAY(struct stream) streams;
	ETMF_ARRAY(struct etmf_call_thread *) threads;
	struct etmf_hash thread_index;
	u64 losses; /* in which any thread may have run */
	struct etmf_busy_run busy[BATCH_WORDS + 1];
};

struct etmf_calls *etmf_calls__new(const struct etmf_calls_opts *opts)
{
	struct etmf_calls *calls = calloc(1, sizeof(*calls));

	if (calls)
		calls->editor.opts = *opts;
	return calls;
}

void etmf_calls__free(struct etmf_calls *calls)
{
	if (!calls)
		return;
	etmf_array__for_each(plans, &calls->plans)
		etmf_plans__release(plans);
	etmf_array__for_each(thread, &calls->threads) {
		free((*thread)->frames.at);
		free(*thread);
	}
	free(calls->plans.at);
	free(calls->streams.at);
	free(calls->threads.at);
	etmf_hash__clear(&calls->thread_index);
	free(calls);
}

static struct etmf_plans *known_plans(struct etmf_calls *calls, const struct etmf_tables *tables)
{
	etmf_array__for_each(plans, &calls->plans)
		if (plans->tables == tables)
			return plans;
	return NULL;
}

static struct etmf_plans *plans_for(struct etmf_calls *calls, const struct etmf_tables *tables)
{
	struct etmf_plans fresh = { .tables = tables, .finder = &calls->editor.opts.finder };
	struct etmf_plans *plans = known_plans(calls, tables);

	if (!plans && !etmf_array__push(&calls->plans, fresh))
		plans = &calls->plans.at[calls->plans.nr - 1];
	return plans && !etmf_plans__extend(plans) ? plans : NULL;
}

static void forget_plans(struct etmf_calls *calls, const struct etmf_tables *tables)
{
	struct etmf_plans *plans = known_plans(calls, tables);

	if (plans) {
		etmf_plans__release(plans);
		*plans = calls->plans.at[--calls->plans.nr];
	}
}

static struct etmf_call_thread *thread_of(struct etmf_calls *calls, const struct etmf_slice *slice)
{
	/* Every CPU has an idle thread 0, and unknown threads must not be mixed up. */
	u64 tid = (u32)slice->task->tid, owner = slice->task->tid > 0 ? 0 : slice->stream;
	u64 number = etmf_hash__get(&calls->thread_index, tid, owner);
	struct etmf_call_thread *thread;

	if (number)
		return calls->threads.at[number - 1];
	thread = calloc(1, sizeof(*thread));
	if (!thread || etmf_array__push(&calls->threads, thread)) {
		free(thread);
		return NULL;
	}
	thread->index = (u32)calls->threads.nr - 1;
	return etmf_hash__set(&calls->thread_index, tid, owner, calls->threads.nr) ? NULL : thread;
}

/* The first word from @word on whose run has steps, or the end of the slice. */
static size_t skip_empty_runs(const struct etmf_slice *slice, size_t word)
{
	while (word < slice->nr_words &&
	       !slice->tables->runs.at[etmf_word__run(slice->words[word])].nr_steps)
		word++;
	return word;
}

/* Fits the thread's frames to the code of a word that has steps. */
static void resume(struct etmf_calls *calls, const struct etmf_plans *plans, u32 word,
		   bool ran_unseen)
{
	const struct etmf_tables *tables = plans->tables;
	u32 block = tables->runs.at[etmf_word__run(word)].block;
	struct etmf_move move;
	int err = etmf_move__to_block(&move, plans, &tables->blocks.at[block]);

	if (err)
		calls->editor.error = err;
	else
		etmf_frame_editor__resume(&calls->editor, &move, ran_unseen);
}

static void begin_slice(struct etmf_calls *calls, const struct etmf_plans *plans,
			const struct etmf_slice *slice, size_t word)
{
	struct etmf_call_thread *thread = calls->editor.event.thread;
	struct stream *stream = &calls->streams.at[slice->stream];
	bool migrated = thread->stream != slice->stream;
	bool stayed = stream->thread == thread && !migrated && !slice->first_step;
	bool ran_unseen = thread->ran_unseen || slice->first_step;
	/* Without time, streams are not in order with each other. */
	bool lost = !stayed && (thread->losses != calls->losses ||
				(migrated && slice->time_kind == ETMF_TIME_UNKNOWN));

	stream->thread = thread;
	thread->task = slice->task;
	thread->stream = slice->stream;
	thread->losses = calls->losses;
	thread->ran_unseen = false;
	etmf_frame_editor__deliver(&calls->editor, ETMF_CALL_SLICE_BEGIN);
	if (lost)
		etmf_frame_editor__lose(&calls->editor);
	if (!stayed || thread->state != ETMF_THREAD_RUNNING || !thread->frames.nr)
		resume(calls, plans, slice->words[word], ran_unseen);
}

/*
 * Lists the runs with moves among the words from @word up to @end, and adds their instructions
 * to *@done. Which runs have any cannot be predicted, so nothing here branches on it.
 */
static size_t list_busy_runs(struct etmf_calls *calls, struct etmf_plans *plans, const u32 *words,
			     size_t word, size_t end, u64 *done)
{
	const struct etmf_plan *of_runs = plans->of_runs.at;
	struct etmf_busy_run *busy = calls->busy;
	u64 sum = *done;

	for (; word < end; word++) {
		const struct etmf_plan *plan = &of_runs[etmf_word__run(words[word])];

		if (unlikely(plan->move == ETMF_UNPLANNED)) {
			calls->editor.error = etmf_plans__make(plans, etmf_word__run(words[word]));
			if (calls->editor.error)
				return 0;
		}
		*busy = (struct etmf_busy_run){ sum, plan->move, (u32)word };
		__builtin_prefetch(&plans->moves.at[plan->move]);
		busy += plan->move != ETMF_NO_MOVES;
		sum += plan->instructions;
	}
	*done = sum;
	return (size_t)(busy - calls->busy);
}

static void follow_busy_runs(struct etmf_calls *calls, const struct etmf_plans *plans,
			     const struct etmf_slice *slice, size_t nr)
{
	struct etmf_frame_editor *editor = &calls->editor;
	struct etmf_call_thread *thread = editor->event.thread;
	struct etmf_move_cursor cursor = { plans->moves.at, calls->busy, calls->busy + nr, NULL };

	calls->busy[nr].move = ETMF_NO_MOVES;
	for (cursor.move = &cursor.moves[cursor.run->move];
	     cursor.run < cursor.end && !editor->error; etmf_move_cursor__advance(&cursor)) {
		size_t word;

		if (editor->opts.skim)
			editor->opts.skim(editor->opts.context, thread, &cursor);
		if (cursor.run == cursor.end)
			break;
		editor->event.position = etmf_move_cursor__position(&cursor);
		etmf_frame_editor__follow(editor, cursor.move);
		if (likely(thread->state == ETMF_THREAD_RUNNING))
			continue;
		/* Such a move ends its run. */
		word = skip_empty_runs(slice, (size_t)cursor.run->word + 1);
		if (word < slice->nr_words && !editor->error)
			resume(calls, plans, slice->words[word], false);
	}
}

/* Returns how many instructions ran. */
static u64 follow_words(struct etmf_calls *calls, struct etmf_plans *plans,
			const struct etmf_slice *slice, size_t word)
{
	u64 done = 0;

	for (; word < slice->nr_words && !calls->editor.error; word += BATCH_WORDS) {
		size_t end = min_u64(word + BATCH_WORDS, slice->nr_words);

		follow_busy_runs(calls, plans, slice,
				 list_busy_runs(calls, plans, slice->words, word, end, &done));
	}
	return done;
}

static int follow_slice(struct etmf_calls *calls, const struct etmf_slice *slice, size_t word)
{
	struct etmf_plans *plans = plans_for(calls, slice->tables);
	struct etmf_call_event *event = &calls->editor.event;
	struct etmf_call_thread *thread = calls->streams.at[slice->stream].thread;

	event->thread = thread && thread->task == slice->task ? thread : thread_of(calls, slice);
	if (!plans || !event->thread)
		return -ENOMEM;
	begin_slice(calls, plans, slice, word);
	if (calls->editor.error)
		return calls->editor.error;
	event->position = follow_words(calls, plans, slice, word);
	etmf_frame_editor__deliver(&calls->editor, ETMF_CALL_SLICE_END);
	return calls->editor.error;
}

/* A function that is filtered out, or whose binary is missing, comes back like any other. */
static void expect_return(struct etmf_call_thread *thread, const struct etmf_slice *slice)
{
	const struct etmf_block *block = etmf_step__block(slice->tables, slice->last_step);
	bool is_call = etmf_branch_kind__is_call(block->kind);

	if (!slice->last_step || !etmf_step__taken(slice->last_step) ||
	    thread->state != ETMF_THREAD_RUNNING)
		return;
	if (is_call && !(block->flags & ETMF_BLOCK_HAS_TARGET)) {
		thread->state = ETMF_THREAD_CALLING;
		thread->resumes_at = block->start + block->size;
	} else if (is_call || block->kind == ETMF_BRANCH_INDIRECT_JUMP ||
		   block->target_region != block->region) {
		thread->state = ETMF_THREAD_OUTSIDE;
	}
}

static void follow_gap(struct etmf_calls *calls, const struct etmf_slice *slice)
{
	struct etmf_call_thread *thread = calls->streams.at[slice->stream].thread;
	enum etmf_gap_cause cause = slice->mark.cause;
	bool is_about_code = cause == ETMF_GAP_TRACE_OFF || cause == ETMF_GAP_MISSING_IMAGE;

	/* Where only the code is in doubt, the trace still says which thread runs. */
	calls->losses +=
		!is_about_code && cause != ETMF_GAP_WRONG_IMAGE && cause != ETMF_GAP_UNKNOWN_PATH;
	if (!thread || thread->stream != slice->stream)
		return;
	thread->ran_unseen = true;
	calls->editor.event.thread = thread;
	if (is_about_code)
		expect_return(thread, slice);
	else
		etmf_frame_editor__lose(&calls->editor);
}

int etmf_calls__feed(struct etmf_calls *calls, const struct etmf_slice *slice)
{
	size_t word = skip_empty_runs(slice, 0);
	int err = 0;

	while (!err && calls->streams.nr <= slice->stream)
		err = etmf_array__push(&calls->streams, (struct stream){});
	calls->editor.event.slice = slice;
	calls->editor.event.position = 0;
	if (!err && word < slice->nr_words)
		err = follow_slice(calls, slice, word);
	if (err)
		return err;
	if (slice->mark.type == ETMF_MARK_GAP)
		follow_gap(calls, slice);
	else if (slice->mark.type == ETMF_MARK_FORGET)
		forget_plans(calls, slice->tables);
	return calls->editor.error;
}
