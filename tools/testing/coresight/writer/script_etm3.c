// SPDX-License-Identifier: GPL-2.0
/* The statements that are ETMv3 and PTM packets. */
#include "writer/statements.h"

static struct gen_etm3 *etm_of(struct gen_script *script)
{
	return &gen_script__source(script)->etm3;
}

static void run_async(struct gen_script *script, struct gen_words *words)
{
	(void)words;
	gen_etm3__async(etm_of(script));
}

static void run_isync(struct gen_script *script, struct gen_words *words)
{
	struct gen_source *source = gen_script__source(script);
	uint32_t address = gen_words__number(words, "the address");
	enum gen_isync_reason reason = GEN_ISYNC_TRACE_ON;

	if (gen_words__flag(words, "periodic"))
		reason = GEN_ISYNC_PERIODIC;
	else if (gen_words__flag(words, "overflow"))
		reason = GEN_ISYNC_OVERFLOW;
	gen_script__context(script, words);
	gen_etm3__isync(&source->etm3, address, &source->context, reason);
}

static void run_sync(struct gen_script *script, struct gen_words *words)
{
	run_async(script, words);
	run_isync(script, words);
}

static void run_address(struct gen_script *script, struct gen_words *words)
{
	unsigned int bytes = gen_words__option(words, "bytes", 1);

	gen_etm3__branch(etm_of(script), gen_words__number(words, "the address"), bytes);
}

static void run_waypoint(struct gen_script *script, struct gen_words *words)
{
	unsigned int bytes = gen_words__option(words, "bytes", 1);

	gen_etm3__waypoint(etm_of(script), gen_words__number(words, "the address"), bytes);
}

static void run_exception(struct gen_script *script, struct gen_words *words)
{
	unsigned int number = gen_script__exception(script, words);
	uint32_t vector = gen_words__number(words, "the vector");

	gen_etm3__exception(etm_of(script), number, vector, gen_words__flag(words, "cancel"));
}

static void run_context(struct gen_script *script, struct gen_words *words)
{
	struct gen_source *source = gen_script__source(script);
	unsigned int with = gen_script__context(script, words);

	if (with & GEN_WITH_CONTEXT_ID)
		gen_etm3__context_id(&source->etm3, source->context.context_id);
	if (with & GEN_WITH_VMID)
		gen_etm3__vmid(&source->etm3, source->context.vmid);
}

static void run_timestamp(struct gen_script *script, struct gen_words *words)
{
	struct gen_source *source = gen_script__source(script);

	source->time = gen_script__time(words, source->time);
	gen_etm3__timestamp(&source->etm3, source->time);
}

static void run_eret(struct gen_script *script, struct gen_words *words)
{
	(void)words;
	gen_etm3__header(etm_of(script), GEN_ETM3_EXCEPTION_RETURN);
}

static void run_ignore(struct gen_script *script, struct gen_words *words)
{
	(void)words;
	gen_etm3__header(etm_of(script), GEN_ETM3_IGNORE);
}

const struct gen_statement gen_etm3_statements[] = {
	{ "address", run_address },
	{ "async", run_async },
	{ "context", run_context },
	{ "eret", run_eret },
	{ "exception", run_exception },
	{ "ignore", run_ignore },
	{ "isync", run_isync },
	{ "sync", run_sync },
	{ "timestamp", run_timestamp },
	{ "waypoint", run_waypoint },
	{ NULL, NULL },
};
