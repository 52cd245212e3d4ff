/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Follows each thread from function to function, and tells a consumer of every
 * frame that it enters and leaves. They nest properly within a thread, and every
 * instruction runs in the innermost frame, which is that of its own function.
 *
 * Unlike synth/callstack.h, which lists return addresses, this knows where
 * functions begin, and so can follow jumps, unwinding and signals.
 */
#ifndef ETMF_SYNTH_CALLS_H
#define ETMF_SYNTH_CALLS_H

#include "synth/routine.h"
#include "synth/slice.h"

enum etmf_call_event_type {
	/* These two stand around the events of each slice in which something ran. */
	ETMF_CALL_SLICE_BEGIN,
	ETMF_CALL_SLICE_END,
	ETMF_CALL_ENTER,
	ETMF_CALL_LEAVE,
};

enum etmf_call_cause {
	/* Of entering. */
	ETMF_CAUSE_CALL,
	ETMF_CAUSE_EXCEPTION,
	ETMF_CAUSE_SIGNAL,
	/* The kernel is not traced. It was a signal unless the frame is left as LOST. */
	ETMF_CAUSE_LIKELY_SIGNAL,
	ETMF_CAUSE_FOUND, /* it was running when the trace began or resumed; its callers are unknown */

	/* Of leaving a frame and then entering another, which takes its place at the same depth. */
	ETMF_CAUSE_TAIL_CALL,
	ETMF_CAUSE_JUMP, /* into the middle of a function, or off the end of one */
	ETMF_CAUSE_CALLER, /* a return shows the caller of all that ran here since the last FOUND */

	/* Of leaving. */
	ETMF_CAUSE_RETURN,
	ETMF_CAUSE_UNWIND, /* by longjmp(), a C++ exception or the like */
	ETMF_CAUSE_LOST, /* it was last seen when its thread last ran, perhaps in an earlier slice */
};

struct etmf_call_frame {
	u64 cookie; /* the consumer's; 0 at first, but kept by a frame that takes another's place */
	u32 function;
	bool caller_unknown; /* it stands in the place of one that was FOUND, or a LIKELY_SIGNAL */

	/* The rest is private. */
	u32 area;
	u64 returns_to;
	u64 setjmp_return;
	u8 link;
};

/* It stays where it is until etmf_calls__free(). */
struct etmf_call_thread {
	ETMF_ARRAY(struct etmf_call_frame) frames; /* outermost first */
	const struct etmf_task *task; /* as it last ran */
	u32 index; /* counted from 0, in order of appearance */
	u64 cookie; /* the consumer's; 0 at first */

	/* The rest is private. */
	u32 stream;
	u8 state;
	u8 handler_link; /* of the handler that it left last */
	bool ran_unseen;
	u64 resumes_at;
	const struct etmf_task *interrupted_task;
	u64 losses;
};

struct etmf_call_event {
	enum etmf_call_event_type type;
	enum etmf_call_cause cause;
	const struct etmf_slice *slice;
	u64 position; /* so many of the slice's instructions have run: see etmf_slice__time() */
	struct etmf_call_thread *thread;
	/* What is entered or left. It is the last of the thread's frames during the event. */
	struct etmf_call_frame *frame;
};

struct etmf_move_cursor;

struct etmf_calls_opts {
	struct etmf_routine_finder finder;
	int (*deliver)(void *context, const struct etmf_call_event *event); /* 0 or -errno */
	/* May be NULL. For speed, it follows plain moves itself, with no events: see callframes.h. */
	void (*skim)(void *context, struct etmf_call_thread *thread,
		     struct etmf_move_cursor *cursor);
	void *context;
};

struct etmf_calls;

/* Returns NULL if out of memory. */
struct etmf_calls *etmf_calls__new(const struct etmf_calls_opts *opts);
void etmf_calls__free(struct etmf_calls *calls);
/* Feed it every slice, in ETMF_ORDER_TIME, and filter the events. Returns 0 or -errno. */
int etmf_calls__feed(struct etmf_calls *calls, const struct etmf_slice *slice);

#endif /* ETMF_SYNTH_CALLS_H */
