// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>

#include "core/util.h"
#include "synth/callframes.h"

/* Calls that never return would take all memory. No 8 MB stack holds as many frames. */
#define MAX_FRAMES (1 << 20)
/* A search that fails leaves the stack as it is, so each must be cheap. */
#define MAX_LEAP_SEARCH 1024
/* A handler may skip an instruction that it emulated, or have a system call made again. */
#define LONGEST_INSTRUCTION 4
#define NOWHERE SIZE_MAX

static always_inline struct etmf_call_frame *top_of(const struct etmf_call_thread *thread)
{
	return &thread->frames.at[thread->frames.nr - 1];
}

static bool is_exception(const struct etmf_call_frame *frame)
{
	return frame->link >= ETMF_LINK_EXCEPTION;
}

static bool is_signal(const struct etmf_call_frame *frame)
{
	return frame->link == ETMF_LINK_SIGNAL || frame->link == ETMF_LINK_SIGNAL_RETURN;
}

static bool is_near(u64 address, u64 expected)
{
	return address - expected + LONGEST_INSTRUCTION <= 2 * (u64)LONGEST_INSTRUCTION;
}

static always_inline void tell(struct etmf_frame_editor *editor, enum etmf_call_event_type type,
			       enum etmf_call_cause cause)
{
	editor->event.cause = cause;
	editor->event.frame = top_of(editor->event.thread);
	etmf_frame_editor__deliver(editor, type);
}

static always_inline void push(struct etmf_frame_editor *editor, const struct etmf_move *move,
			       enum etmf_call_cause cause, enum etmf_link link, u64 returns_to)
{
	struct etmf_call_frame frame = etmf_call_frame__called(move);

	frame.link = link;
	frame.returns_to = returns_to;
	frame.caller_unknown = cause == ETMF_CAUSE_FOUND || cause == ETMF_CAUSE_LIKELY_SIGNAL;
	if (unlikely(etmf_array__push(&editor->event.thread->frames, frame)))
		editor->error = -ENOMEM;
	else
		tell(editor, ETMF_CALL_ENTER, cause);
}

static always_inline void pop(struct etmf_frame_editor *editor, enum etmf_call_cause cause)
{
	tell(editor, ETMF_CALL_LEAVE, cause);
	editor->event.thread->frames.nr--;
}

static void pop_to(struct etmf_frame_editor *editor, size_t depth, enum etmf_call_cause cause)
{
	while (editor->event.thread->frames.nr > depth)
		pop(editor, cause);
}

static void replace(struct etmf_frame_editor *editor, const struct etmf_move *move,
		    enum etmf_call_cause cause)
{
	struct etmf_call_frame *frame = top_of(editor->event.thread);

	tell(editor, ETMF_CALL_LEAVE, cause);
	etmf_call_frame__reuse(frame, move);
	tell(editor, ETMF_CALL_ENTER, cause);
}

/* A call may be the last instruction of its function. */
static always_inline void settle(struct etmf_frame_editor *editor, const struct etmf_move *move)
{
	if (unlikely(top_of(editor->event.thread)->area != move->area))
		replace(editor, move, ETMF_CAUSE_JUMP);
}

void etmf_frame_editor__lose(struct etmf_frame_editor *editor)
{
	pop_to(editor, 0, ETMF_CAUSE_LOST);
	editor->event.thread->state = ETMF_THREAD_RUNNING;
}

/* Gives up the frames from @index on, but not what they will return to. */
static void restart_at(struct etmf_frame_editor *editor, const struct etmf_move *move, size_t index)
{
	struct etmf_call_thread *thread = editor->event.thread;
	struct etmf_call_frame base = { .link = ETMF_LINK_NONE };

	if (index < thread->frames.nr)
		base = thread->frames.at[index];
	pop_to(editor, index, ETMF_CAUSE_LOST);
	push(editor, move, ETMF_CAUSE_FOUND, base.link, base.returns_to);
}

/* The frame of the innermost exception's handler, or the outermost frame. */
static size_t handler_of(const struct etmf_call_thread *thread)
{
	size_t index = thread->frames.nr - 1;

	while (index && !is_exception(&thread->frames.at[index]))
		index--;
	return index;
}

/*
 * The frame below the top in which the target lies, within @reach frames and the
 * current exception. Where a function is there more than once, it is the one that
 * waits at this very address, or else the innermost.
 */
static size_t find_frame(const struct etmf_call_thread *thread, const struct etmf_move *move,
			 size_t reach)
{
	const struct etmf_call_frame *frames = thread->frames.at;
	size_t found = NOWHERE;

	for (size_t i = thread->frames.nr - 1; i-- && reach-- && !is_exception(&frames[i + 1]);) {
		if (frames[i].setjmp_return == move->target ||
		    (frames[i + 1].link == ETMF_LINK_CALL &&
		     frames[i + 1].returns_to == move->target))
			return i;
		if (found == NOWHERE && frames[i].area == move->area &&
		    !(move->flags & ETMF_ROUTINE_NAMELESS)) {
			found = i;
			reach = min_u64(reach, MAX_LEAP_SEARCH);
		}
	}
	return found;
}

static bool unwind(struct etmf_frame_editor *editor, const struct etmf_move *move, size_t reach)
{
	size_t index = find_frame(editor->event.thread, move, reach);

	if (index == NOWHERE)
		return false;
	pop_to(editor, index + 1, ETMF_CAUSE_UNWIND);
	settle(editor, move);
	return true;
}

/* The thread returns, or seems to, but not to where the last call was made. */
static noinline void return_elsewhere(struct etmf_frame_editor *editor,
				      const struct etmf_move *move)
{
	struct etmf_call_thread *thread = editor->event.thread;
	struct etmf_call_frame *top = top_of(thread);
	bool is_entry = move->flags & ETMF_ROUTINE_ENTRY;
	bool to_caller = move->follows_call && !is_entry;

	if (top->link == ETMF_LINK_SIGNAL && !to_caller) {
		top->link = ETMF_LINK_SIGNAL_RETURN;
		settle(editor, move);
	} else if (is_signal(top) && top->caller_unknown) {
		/* It was no signal: the thread had run on unseen. */
		restart_at(editor, move, 0);
	} else if (is_entry) {
		replace(editor, move, ETMF_CAUSE_TAIL_CALL);
	} else if (top->caller_unknown && to_caller) {
		replace(editor, move, ETMF_CAUSE_CALLER);
	} else if (!unwind(editor, move, SIZE_MAX)) {
		restart_at(editor, move, handler_of(thread));
	}
}

static noinline void leap(struct etmf_frame_editor *editor, const struct etmf_move *move)
{
	bool same_area = top_of(editor->event.thread)->area == move->area;

	if (move->follows_call && !same_area)
		return_elsewhere(editor, move);
	else if (!same_area && !unwind(editor, move, MAX_LEAP_SEARCH))
		replace(editor, move, ETMF_CAUSE_JUMP);
}

static void interrupt(struct etmf_call_thread *thread, u64 address)
{
	thread->state = ETMF_THREAD_INTERRUPTED;
	thread->resumes_at = address;
}

static void leave_handler(struct etmf_frame_editor *editor, size_t index,
			  enum etmf_call_cause cause)
{
	struct etmf_call_thread *thread = editor->event.thread;

	interrupt(thread, thread->frames.at[index].returns_to);
	thread->handler_link = thread->frames.at[index].link;
	pop_to(editor, index, cause);
}

/* Where it goes is settled when the thread next runs: the address may be another thread's. */
static noinline void return_from_exception(struct etmf_frame_editor *editor)
{
	struct etmf_call_thread *thread = editor->event.thread;

	/* If the exception came before the trace, every frame was the handler's. */
	leave_handler(editor, handler_of(thread), ETMF_CAUSE_RETURN);
}

static noinline void take_exception(struct etmf_frame_editor *editor, const struct etmf_move *move)
{
	struct etmf_call_thread *thread = editor->event.thread;
	bool enters_kernel = move->to_kernel && !move->from_kernel;

	if (!move->from_kernel)
		thread->interrupted_task = thread->task;
	if (move->kind == ETMF_MOVE_UNSEEN_EXCEPTION)
		interrupt(thread, move->returns_to);
	else
		push(editor, move, ETMF_CAUSE_EXCEPTION,
		     enters_kernel ? ETMF_LINK_KERNEL_ENTRY : ETMF_LINK_EXCEPTION,
		     move->returns_to);
}

void etmf_frame_editor__follow(struct etmf_frame_editor *editor, const struct etmf_move *move)
{
	struct etmf_call_thread *thread = editor->event.thread;
	struct etmf_call_frame *top = top_of(thread);

	if (unlikely(thread->frames.nr >= MAX_FRAMES)) {
		restart_at(editor,
			   &(struct etmf_move){ .function = top->function, .area = top->area }, 0);
		top = top_of(thread);
	}
	if (move->kind == ETMF_MOVE_CALL) {
		if (unlikely(move->flags & ETMF_ROUTINE_SETJMP))
			top->setjmp_return = move->returns_to;
		push(editor, move, ETMF_CAUSE_CALL, ETMF_LINK_CALL, move->returns_to);
	} else if (move->kind <= ETMF_MOVE_LEAP) {
		if (likely(etmf_call_frame__ends_with(top, move))) {
			pop(editor, ETMF_CAUSE_RETURN);
			settle(editor, move);
		} else if (move->kind == ETMF_MOVE_RETURN) {
			return_elsewhere(editor, move);
		} else {
			leap(editor, move);
		}
	} else if (move->kind <= ETMF_MOVE_JUMP) {
		replace(editor, move,
			move->kind == ETMF_MOVE_JUMP ? ETMF_CAUSE_JUMP : ETMF_CAUSE_TAIL_CALL);
	} else if (move->kind == ETMF_MOVE_EXCEPTION_RETURN) {
		return_from_exception(editor);
	} else {
		take_exception(editor, move);
	}
}

static bool may_be_signal(const struct etmf_call_thread *thread, const struct etmf_move *move,
			  bool ran_unseen)
{
	/* exec() changes the name. */
	if (move->to_kernel || (move->flags & ETMF_ROUTINE_OUTERMOST) || thread->task->tid <= 0 ||
	    thread->task != thread->interrupted_task)
		return false;
	return (move->flags & ETMF_ROUTINE_ENTRY) ||
	       ((move->flags & ETMF_ROUTINE_NAMELESS) && !ran_unseen);
}

/* Returns false if the target does not fit the frames. */
static bool end_interruption(struct etmf_frame_editor *editor, const struct etmf_move *move,
			     bool ran_unseen)
{
	struct etmf_call_thread *thread = editor->event.thread;
	const struct etmf_call_frame *top = top_of(thread);
	u64 expected = thread->resumes_at;

	/* The call was sigreturn(), and another signal may be waiting. */
	if (top->link == ETMF_LINK_SIGNAL_RETURN && !is_near(move->target, expected)) {
		expected = top->returns_to;
		pop(editor, ETMF_CAUSE_RETURN);
	}
	if (is_near(move->target, expected))
		return true;
	if (may_be_signal(thread, move, ran_unseen)) {
		push(editor, move, ran_unseen ? ETMF_CAUSE_LIKELY_SIGNAL : ETMF_CAUSE_SIGNAL,
		     ETMF_LINK_SIGNAL, expected);
		return true;
	}
	/* A 32-bit kernel's vectors go on to the handler by an exception return, to change mode. */
	if (!ran_unseen && move->to_kernel && (move->flags & ETMF_ROUTINE_ENTRY)) {
		push(editor, move, ETMF_CAUSE_EXCEPTION, thread->handler_link, expected);
		return true;
	}
	/* A handler may send a faulting function to its own fix-up code. */
	return !ran_unseen && !(move->flags & (ETMF_ROUTINE_ENTRY | ETMF_ROUTINE_NAMELESS)) &&
	       top_of(thread)->area == move->area;
}

static size_t kernel_entry_of(const struct etmf_call_thread *thread)
{
	for (size_t i = thread->frames.nr; i--;)
		if (thread->frames.at[i].link == ETMF_LINK_KERNEL_ENTRY)
			return i;
	return NOWHERE;
}

static bool fits(struct etmf_frame_editor *editor, const struct etmf_move *move, bool ran_unseen)
{
	struct etmf_call_thread *thread = editor->event.thread;
	const struct etmf_call_frame *top = top_of(thread);
	size_t entry;

	if (thread->state == ETMF_THREAD_CALLING && move->target == thread->resumes_at)
		return true;
	if (thread->state == ETMF_THREAD_OUTSIDE && top->link != ETMF_LINK_NONE &&
	    !is_exception(top) && move->target == top->returns_to) {
		pop(editor, ETMF_CAUSE_RETURN);
		return true;
	}
	if (thread->state == ETMF_THREAD_INTERRUPTED && end_interruption(editor, move, ran_unseen))
		return true;
	if (!ran_unseen)
		return thread->state == ETMF_THREAD_RUNNING && top_of(thread)->area == move->area;

	/* Whatever the kernel did meanwhile, the frames of user space are still there. */
	entry = kernel_entry_of(thread);
	if (entry == NOWHERE)
		return false;
	if (move->to_kernel) {
		restart_at(editor, move, entry);
		return true;
	}
	leave_handler(editor, entry, ETMF_CAUSE_LOST);
	return end_interruption(editor, move, true);
}

void etmf_frame_editor__resume(struct etmf_frame_editor *editor, const struct etmf_move *move,
			       bool ran_unseen)
{
	struct etmf_call_thread *thread = editor->event.thread;

	if (thread->frames.nr && fits(editor, move, ran_unseen))
		settle(editor, move);
	else
		restart_at(editor, move, 0);
	thread->state = ETMF_THREAD_RUNNING;
}
