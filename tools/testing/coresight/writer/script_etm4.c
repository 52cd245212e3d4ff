// SPDX-License-Identifier: GPL-2.0
/* The statements that are ETMv4 and ETE packets. */
#include "writer/statements.h"

static struct gen_etm4 *etm_of(struct gen_script *script)
{
	return &gen_script__source(script)->etm4;
}

static void require(struct gen_words *words, bool fits)
{
	if (!fits)
		gen_words__fail(words, "the value does not fit this form of packet");
}

static enum gen_form take_form(struct gen_words *words)
{
	static const char *const names[] = {
		"best", "match", "short1", "short2", "long32", "long64"
	};

	for (enum gen_form form = GEN_FORM_BEST; form <= GEN_FORM_LONG64; form++)
		if (gen_words__flag(words, names[form]))
			return form;
	return GEN_FORM_BEST;
}

static void run_info(struct gen_script *script, struct gen_words *words)
{
	struct gen_trace_info info = {
		.speculation = gen_words__option(words, "speculation", 0),
		.cycle_threshold = gen_words__option(words, "threshold", 0),
		.in_transaction = gen_words__flag(words, "transaction"),
	};

	gen_etm4__trace_info(etm_of(script), &info);
}

static void run_address(struct gen_script *script, struct gen_words *words)
{
	struct gen_source *source = gen_script__source(script);
	uint64_t address = gen_words__number(words, "the address");
	enum gen_form form = take_form(words);
	unsigned int with;

	if (!gen_words__flag(words, "context") && !words->count) {
		require(words, gen_etm4__address(&source->etm4, address, form));
		return;
	}
	with = gen_script__context(script, words);
	require(words,
		gen_etm4__address_context(&source->etm4, address, form, &source->context, with));
}

static void run_context(struct gen_script *script, struct gen_words *words)
{
	struct gen_source *source = gen_script__source(script);
	unsigned int with = gen_script__context(script, words);

	if (gen_words__flag(words, "same"))
		gen_etm4__header(&source->etm4, GEN_ETM4_SAME_CONTEXT);
	else
		gen_etm4__context(&source->etm4, &source->context, with);
}

static void run_sync(struct gen_script *script, struct gen_words *words)
{
	struct gen_source *source = gen_script__source(script);
	uint64_t address = gen_words__number(words, "the address");
	unsigned int with = gen_script__context(script, words);

	if (gen_unit__has(&source->cpu.unit, GEN_CONTEXT_ID))
		with |= GEN_WITH_CONTEXT_ID;
	if (gen_unit__has(&source->cpu.unit, GEN_VMID))
		with |= GEN_WITH_VMID;
	gen_etm4__async(&source->etm4);
	run_info(script, words);
	if (!gen_words__flag(words, "periodic"))
		gen_etm4__header(&source->etm4, GEN_ETM4_TRACE_ON);
	gen_etm4__address_context(&source->etm4, address, GEN_FORM_BEST, &source->context, with);
}

static void run_source(struct gen_script *script, struct gen_words *words)
{
	uint64_t address = gen_words__number(words, "the address");

	require(words, gen_etm4__source_address(etm_of(script), address, take_form(words)));
}

static void run_exception(struct gen_script *script, struct gen_words *words)
{
	unsigned int number = gen_script__exception(script, words);

	gen_etm4__exception(etm_of(script), number, gen_words__flag(words, "at-target"));
	if (words->count)
		run_address(script, words);
}

static void run_q(struct gen_script *script, struct gen_words *words)
{
	int64_t count = gen_words__flag(words, "unknown") ?
				-1 :
				(int64_t)gen_words__number(words, "the count");
	uint64_t address;

	if (!words->count) {
		gen_etm4__q_alone(etm_of(script), count);
		return;
	}
	address = gen_words__number(words, "the address");
	require(words, count >= 0 && gen_etm4__q(etm_of(script), count, address, take_form(words)));
}

static void run_timestamp(struct gen_script *script, struct gen_words *words)
{
	struct gen_source *source = gen_script__source(script);
	int64_t cycles = (int64_t)gen_words__option(words, "cycles", UINT64_MAX);
	bool whole = gen_words__flag(words, "whole");

	source->time = gen_script__time(words, source->time);
	gen_etm4__timestamp(&source->etm4, source->time, cycles, whole);
}

static void run_cycles(struct gen_script *script, struct gen_words *words)
{
	uint32_t commit = gen_words__option(words, "commit", 0);
	unsigned int format = gen_words__option(words, "format", 0);
	int64_t cycles = gen_words__flag(words, "unknown") ?
				 -1 :
				 (int64_t)gen_words__number(words, "the count");

	require(words, gen_etm4__cycles(etm_of(script), cycles, commit, format));
}

static void run_commit(struct gen_script *script, struct gen_words *words)
{
	gen_etm4__commit(etm_of(script), gen_words__number(words, "the count"));
}

static void run_cancel(struct gen_script *script, struct gen_words *words)
{
	bool mispredict = gen_words__flag(words, "mispredict");

	gen_etm4__cancel(etm_of(script), gen_words__number(words, "the count"), mispredict);
}

static void run_mispredict(struct gen_script *script, struct gen_words *words)
{
	const char *letters = gen_words__text(words, "atoms");
	uint32_t atoms, cancel = gen_words__option(words, "cancel", 0);
	unsigned int count = gen_script__atoms(words, letters ? letters : "", &atoms);

	require(words, gen_etm4__mispredict(etm_of(script), atoms, count, cancel));
}

static void run_event(struct gen_script *script, struct gen_words *words)
{
	gen_etm4__header(etm_of(script),
			 GEN_ETM4_IGNORE | (gen_words__number(words, "the mask") & 0xf));
}

static void run_instrumentation(struct gen_script *script, struct gen_words *words)
{
	gen_etm4__instrumentation(etm_of(script), gen_script__source(script)->context.el,
				  gen_words__number(words, "the payload"));
}

/* A statement that takes no words. */
#define PLAIN(name, emit, ...)                                               \
	static void name(struct gen_script *script, struct gen_words *words) \
	{                                                                    \
		(void)words;                                                 \
		emit(etm_of(script), ##__VA_ARGS__);                         \
	}

PLAIN(run_async, gen_etm4__async)
PLAIN(run_discard, gen_etm4__discard)
PLAIN(run_overflow, gen_etm4__overflow)
PLAIN(run_on, gen_etm4__header, GEN_ETM4_TRACE_ON)
PLAIN(run_eret, gen_etm4__header, GEN_ETM4_EXCEPTION_RETURN)
PLAIN(run_function_return, gen_etm4__header, GEN_ETM4_FUNCTION_RETURN)
PLAIN(run_ignore, gen_etm4__header, GEN_ETM4_IGNORE)
PLAIN(run_marker, gen_etm4__header, GEN_ETM4_TIME_MARKER)
PLAIN(run_tstart, gen_etm4__header, GEN_ETM4_TRANSACTION_START)
PLAIN(run_tcommit, gen_etm4__header, GEN_ETM4_TRANSACTION_COMMIT)
PLAIN(run_tfail, gen_etm4__exception_nowhere, GEN_ETM4_TRANSACTION_FAIL)
PLAIN(run_reset, gen_etm4__exception_nowhere, GEN_ETM4_RESET)

const struct gen_statement gen_etm4_statements[] = {
	{ "address", run_address },
	{ "async", run_async },
	{ "cancel", run_cancel },
	{ "commit", run_commit },
	{ "context", run_context },
	{ "cycles", run_cycles },
	{ "discard", run_discard },
	{ "eret", run_eret },
	{ "event", run_event },
	{ "exception", run_exception },
	{ "function-return", run_function_return },
	{ "ignore", run_ignore },
	{ "info", run_info },
	{ "instrumentation", run_instrumentation },
	{ "marker", run_marker },
	{ "mispredict", run_mispredict },
	{ "on", run_on },
	{ "overflow", run_overflow },
	{ "q", run_q },
	{ "reset", run_reset },
	{ "source", run_source },
	{ "sync", run_sync },
	{ "tcommit", run_tcommit },
	{ "tfail", run_tfail },
	{ "timestamp", run_timestamp },
	{ "tstart", run_tstart },
	{ NULL, NULL },
};
