// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "case_expectations.h"
#include "writer/words.h"

/* Each function takes its words from the statement, and compares them with one event. */
struct matcher {
	struct gen_words words;
	const struct etmf_event *event;
	bool same;
};

static void compare(struct matcher *matcher, u64 actual, u64 wanted)
{
	matcher->same &= actual == wanted;
}

static void compare_option(struct matcher *matcher, const char *key, u64 actual)
{
	compare(matcher, actual, gen_words__option(&matcher->words, key, actual));
}

/* If one of @names is there, it must be the one with the index @actual. */
static void compare_name(struct matcher *matcher, const char *const *names, u64 actual)
{
	for (u64 i = 0; names[i]; i++)
		if (gen_words__flag(&matcher->words, names[i]))
			compare(matcher, actual, i);
}

static void compare_address(struct matcher *matcher, const char *text, u64 actual)
{
	compare(matcher, actual, gen_words__evaluate(&matcher->words, text) & ~1ULL);
}

static void compare_target(struct matcher *matcher, bool known, u64 target)
{
	const char *text;

	if (strcmp(gen_words__next(&matcher->words, "'->'"), "->") != 0)
		gen_words__fail(&matcher->words, "'->' is missing");
	text = gen_words__next(&matcher->words, "the target");
	compare(matcher, known, text[0] != '?');
	if (text[0] != '?')
		compare_address(matcher, text, target);
}

/* FIRST..LAST, or one address for a single instruction. */
static void compare_span(struct matcher *matcher, const struct etmf_range *range)
{
	static const char *const isas[] = { "a64", "a32", "t32", NULL };
	char first[GEN_ERROR_SIZE], *dots;

	snprintf(first, sizeof(first), "%s", gen_words__next(&matcher->words, "the range"));
	dots = strstr(first, "..");
	if (dots)
		*dots = 0;
	compare_address(matcher, first, range->start);
	compare_address(matcher, dots ? dots + 2 : first, range->end - range->last_size);
	compare_option(matcher, "instructions", range->instructions);
	compare_name(matcher, isas, range->isa);
	if (range->isa != ETMF_ISA_T32)
		compare(matcher, range->end - range->start, 4 * (u64)range->instructions);
}

static void match_range(struct matcher *matcher)
{
	compare_span(matcher, &matcher->event->range);
	compare(matcher, matcher->event->range.kind, ETMF_BRANCH_NONE);
}

static void match_branch(struct matcher *matcher)
{
	static const char *const conditions[] = { "unconditional", "conditional", NULL };
	const struct etmf_range *range = &matcher->event->range;
	bool taken = !gen_words__flag(&matcher->words, "not-taken");

	compare_span(matcher, range);
	compare(matcher, range->kind != ETMF_BRANCH_NONE, true);
	compare(matcher, range->taken, taken);
	if (taken)
		compare_target(matcher, range->has_target, range->target);
	compare_name(matcher, flow_branch_kinds, range->kind);
	compare_name(matcher, conditions, range->conditional);
}

static void match_exception(struct matcher *matcher)
{
	const struct etmf_exception *exception = &matcher->event->exception;

	compare_address(matcher, gen_words__next(&matcher->words, "the return address"),
			exception->return_address);
	compare_target(matcher, exception->has_target, exception->target);
	compare_name(matcher, flow_exception_kinds, exception->kind);
	compare_option(matcher, "number", exception->number);
}

static enum etmf_gap_cause take_cause(struct gen_words *words)
{
	const char *name = gen_words__next(words, "the cause");

	for (enum etmf_gap_cause cause = 0; etmf_gap_cause__name(cause); cause++)
		if (!strcmp(name, etmf_gap_cause__name(cause)))
			return cause;
	gen_words__fail(words, "no cause is called '%s'", name);
	return ETMF_GAP_TRACE_OFF;
}

static void match_gap(struct matcher *matcher)
{
	const struct etmf_gap *gap = &matcher->event->gap;

	compare(matcher, gap->cause, take_cause(&matcher->words));
	compare(matcher, gap->instructions, gen_words__option(&matcher->words, "instructions", 0));
	compare_option(matcher, "address", gap->address);
}

static void match_timestamp(struct matcher *matcher)
{
	compare(matcher, matcher->event->timestamp, gen_words__number(&matcher->words, "the time"));
}

static void match_cycles(struct matcher *matcher)
{
	compare(matcher, matcher->event->cycles, gen_words__number(&matcher->words, "the count"));
}

static void match_transaction(struct matcher *matcher)
{
	static const char *const names[] = { "start", "commit", "fail", NULL };

	compare_name(matcher, names, matcher->event->transaction);
}

static const struct {
	const char *name;
	enum etmf_event_type type;
	void (*match)(struct matcher *matcher);
} statements[] = {
	{ "range", ETMF_EVENT_RANGE, match_range },
	{ "branch", ETMF_EVENT_RANGE, match_branch },
	{ "exception", ETMF_EVENT_EXCEPTION, match_exception },
	{ "gap", ETMF_EVENT_GAP, match_gap },
	{ "timestamp", ETMF_EVENT_TIMESTAMP, match_timestamp },
	{ "cycles", ETMF_EVENT_CYCLES, match_cycles },
	{ "transaction", ETMF_EVENT_TRANSACTION, match_transaction },
};

static void match_time(struct matcher *matcher, bool ordered)
{
	static const char *const kinds[] = { "untimed", "measured", "interpolated", NULL };
	bool same = matcher->same;

	compare_name(matcher, kinds, matcher->event->time_kind);
	compare_option(matcher, "time", matcher->event->time);
	if (!ordered)
		matcher->same = same;
}

/* Leaves the statement's words as they were, for the next event. @event may be NULL. */
static bool matches(struct matcher *matcher, const struct etmf_event *event, bool ordered)
{
	static const struct etmf_event nothing;
	struct gen_words *words = &matcher->words;
	unsigned int count = words->count;
	char *saved[GEN_MAX_WORDS];
	const char *name;
	size_t i = 0;

	memcpy(saved, words->words, sizeof(saved));
	name = gen_words__next(words, "the event");
	while (i < GEN_COUNT(statements) && strcmp(name, statements[i].name) != 0)
		i++;
	if (i == GEN_COUNT(statements)) {
		gen_words__fail(words, "no event is called '%s'", name);
		return false;
	}
	matcher->same = event && event->type == statements[i].type;
	matcher->event = matcher->same ? event : &nothing;
	statements[i].match(matcher);
	compare_option(matcher, "tid", matcher->event->tid);
	compare_option(matcher, "el", matcher->event->exception_level);
	match_time(matcher, ordered);
	if (words->count)
		gen_words__fail(words, "'%s' does not take '%s'", name, words->words[0]);
	memcpy(words->words, saved, sizeof(saved));
	words->count = count;
	return matcher->same;
}

static void match_loss(struct gen_words *words, const struct flow_events *events)
{
	enum etmf_gap_cause cause = take_cause(words);
	u64 bytes = events->stats.lost_bytes[cause], gaps = events->stats.gaps[cause];

	if (gen_words__option(words, "bytes", bytes) != bytes ||
	    gen_words__option(words, "gaps", gaps) != gaps || words->count)
		gen_words__fail(words, "the account has bytes=%" PRIu64 " gaps=%" PRIu64, bytes,
				gaps);
}

/* Returns the index of the first event that the statement has not used. */
static size_t match_events(struct matcher *matcher, const struct flow_events *events, size_t next,
			   bool ordered)
{
	bool optional = gen_words__flag(&matcher->words, "maybe");
	u64 left = gen_words__option(&matcher->words, "times", 1);

	for (; left && matches(matcher, next < events->nr ? &events->at[next] : NULL, ordered);
	     left--)
		next++;
	if (left && !optional)
		gen_words__fail(&matcher->words, "the event differs");
	return next;
}

static const char *check_account(const struct flow_events *events)
{
	if (!flow_events__balance(events))
		return "the bytes do not add up";
	if (flow_events__lost_bytes(events) && !flow_events__report_loss(events))
		return "bytes were lost, but there is no gap for them";
	if (events->time_went_back)
		return "time went back";
	return NULL;
}

bool case_expectations__hold(const char *text, const char *elf, const struct flow_events *events,
			     bool ordered)
{
	struct matcher matcher = { .words.text = text };
	struct gen_words *words = &matcher.words;
	const char *problem = check_account(events);
	size_t next = 0;

	gen_words__add_program(words, elf);
	while (gen_words__read(words)) {
		if (gen_words__flag(words, "lost"))
			match_loss(words, events);
		else if (ordered || !gen_words__flag(words, "timestamp"))
			next = match_events(&matcher, events, next, ordered);
	}
	if (next < events->nr)
		gen_words__fail(words, "more events follow");
	if (words->error[0])
		printf("# @expect %s\n", words->error);
	else if (problem)
		printf("# %s\n", problem);
	if (words->error[0] || problem)
		flow_events__show(events, "decoded", next);
	gen_words__release(words);
	return !words->error[0] && !problem;
}
