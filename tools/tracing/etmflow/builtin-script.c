// SPDX-License-Identifier: GPL-2.0
/*
 * etmflow script: a line for each sample.
 *
 * Branch samples are the most numerous by far, so they bypass the sampler:
 * their lines are copied from the run cache.
 */
#include "builtin.h"
#include "console.h"
#include "line.h"
#include "run-cache.h"

struct script {
	struct job *job;
	struct liner liner;
	struct run_cache cache;
	struct etmf_sampler *sampler;
	bool copies_runs;
	bool saw_time;
};

static int print_sample(void *context, const struct etmf_sample *sample)
{
	struct script *script = context;

	script->job->outcome.any_samples |= sample->type != ETMF_SAMPLE_ERROR;
	liner__add_sample(&script->liner, sample, &script->job->output.text);
	output__flush_if_full(&script->job->output);
	return 0;
}

static bool shows_branch(const struct script *script, const struct etmf_tables *tables,
			 const struct etmf_branch *branch)
{
	const struct job *job = script->job;

	return branch->flags & etmf_sampler__branch_filter(&job->options.itrace) &&
	       code_filter__wants(job->code_filter, &tables->regions.at[branch->from_region],
				  branch->from);
}

static u32 count_branch(void *script, const struct etmf_tables *tables, u32 step,
			enum etmf_step_part part)
{
	struct etmf_branch branch;

	if (part == ETMF_PART_BEGIN)
		etmf_branch__begin(tables, step, &branch);
	else if (part == ETMF_PART_END)
		etmf_branch__end(tables, step, &branch);
	else if (!etmf_branch__of_step(tables, step, &branch))
		return 0;
	return shows_branch(script, tables, &branch);
}

static void render_branch(void *context, struct text *text, const struct etmf_tables *tables,
			  u32 step)
{
	const struct etmf_slice slice = { .tables = tables };
	struct etmf_sample sample = { .type = ETMF_SAMPLE_BRANCH, .slice = &slice };
	struct script *script = context;

	if (!etmf_branch__of_step(tables, step, &sample.at) ||
	    !shows_branch(script, tables, &sample.at))
		return;
	script->job->outcome.any_samples = true;
	liner__add_body(&script->liner, &sample, text);
}

static u64 time_after(const struct etmf_slice *slice, u64 instructions)
{
	return slice->time_kind == ETMF_TIME_UNKNOWN ? 0 : etmf_slice__time(slice, instructions);
}

static void set_lead(struct liner *liner, const struct etmf_slice *slice, u64 time)
{
	liner__set_lead(liner,
			&(struct lead_key){ slice->task, slice->cpu, ETMF_SAMPLE_BRANCH, 1, time });
}

/* For a run in which the time that is shown may move on. @done instructions come before it. */
static void copy_lines(struct script *script, const struct etmf_slice *slice, u32 id, u64 done)
{
	const struct cached_run *run = run_cache__get(&script->cache, id);
	const char *from = script->cache.text.at + run->text;
	struct output *output = &script->job->output;
	struct liner *liner = &script->liner;

	for (u32 n = run->first_line; n < run->first_line + run->nr_lines; n++) {
		struct cached_line line = script->cache.lines.at[n];

		set_lead(liner, slice, etmf_slice__time(slice, done + line.instructions));
		text__add_bytes(&output->text, liner->lead.at, liner->lead.nr);
		text__add_bytes(&output->text, from, line.size);
		from += line.size;
	}
	output__flush_if_full(output);
}

/* So many of the slice's instructions surely show the lead's time. It errs on the low side. */
static u64 instructions_in_lead(const struct liner *liner, const struct etmf_slice *slice)
{
	u64 last_time = liner->key.time + liner->time_step - 1;

	if (last_time >= slice->end_time)
		return UINT64_MAX;
	if (last_time <= slice->start_time)
		return 0;
	return (u64)((double)(last_time - slice->start_time) * (double)slice->instructions /
		     (double)(slice->end_time - slice->start_time));
}

static void copy_timed_runs(struct script *script, const struct etmf_slice *slice)
{
	const struct etmf_run *runs = slice->tables->runs.at;
	u64 done = 0;

	for (size_t next = 0; next < slice->nr_words; next++) {
		u64 limit = instructions_in_lead(&script->liner, slice);
		size_t first = next;
		u32 id = 0;

		for (; next < slice->nr_words; next++) {
			id = etmf_word__run(slice->words[next]);
			if (done + runs[id].instructions >= limit)
				break;
			done += runs[id].instructions;
		}
		run_cache__print(&script->cache, slice->words + first, next - first,
				 &script->liner.lead, &script->job->output);
		if (next == slice->nr_words)
			break;
		copy_lines(script, slice, id, done);
		done += runs[id].instructions;
	}
}

static void copy_runs(struct script *script, const struct etmf_slice *slice)
{
	struct liner *liner = &script->liner;

	set_lead(liner, slice, time_after(slice, 0));
	run_cache__begin(&script->cache, slice);
	if (liner->format.fields.shown & FIELD_TIME &&
	    time_after(slice, UINT64_MAX) - liner->key.time >= liner->time_step)
		copy_timed_runs(script, slice);
	else
		run_cache__print(&script->cache, slice->words, slice->nr_words, &liner->lead,
				 &script->job->output);
	run_cache__end(&script->cache, slice);
}

/* The samples at either end of the trace, and errors, are the sampler's: it gets no runs. */
static int print_branches(struct script *script, const struct etmf_slice *slice)
{
	struct etmf_slice edge;
	int err = 0;

	if (slice->first_step) {
		edge = *slice;
		edge.nr_words = 0;
		edge.mark.type = ETMF_MARK_NONE;
		err = etmf_sampler__feed(script->sampler, &edge);
	}
	copy_runs(script, slice);
	if (!err && slice->mark.type == ETMF_MARK_GAP) {
		edge = *slice;
		edge.nr_words = 0;
		edge.first_step = 0;
		edge.start_time = edge.end_time;
		err = etmf_sampler__feed(script->sampler, &edge);
	}
	return err;
}

static int print_slice(void *consumer, const struct etmf_slice *slice)
{
	struct script *script = consumer;

	script->saw_time |= slice->time_kind != ETMF_TIME_UNKNOWN;
	/* Inside a transaction the same run has other flags. */
	if (slice->mark.type == ETMF_MARK_TRANSACTION &&
	    script->liner.format.fields.shown & FIELD_FLAGS)
		script->copies_runs = false;
	return script->copies_runs ? print_branches(script, slice) :
				     etmf_sampler__feed(script->sampler, slice);
}

static void drop_absent_columns(struct fields *fields, const struct job *job)
{
	const struct etmf_input *input = &job->session->input;

	if (!input->has_cpu_column)
		fields->shown &= ~FIELD_CPU;
	if (!input->has_time_column || job->options.itrace.timeless)
		fields->shown &= ~FIELD_TIME;
	fields->shown |= fields->named;
}

static int run_script(struct job *job, void *settings)
{
	struct line_format *format = settings;
	struct script script = { .job = job, .cache.render = render_branch };
	int err;

	drop_absent_columns(&format->fields, job);
	job->needs_cycles = format->fields.shown & FIELD_IPC;
	job->outcome.itrace = &job->options.itrace;
	liner__init(&script.liner, job, format);
	script.cache.context = &script;
	script.sampler = job__new_sampler(job, print_sample, &script);
	script.copies_runs = itrace__is_only_branches(&job->options.itrace) && !job->needs_cycles;
	if (itrace__is_only_branches(&job->options.itrace)) {
		job->options.filters.selection.weigh = count_branch;
		job->options.filters.selection.weigh_context = &script;
	}

	err = job__decode(job, ETMF_ORDER_TIME, print_slice, &script);
	output__flush(&job->output);
	if (format->fields.named & FIELD_TIME && job->outcome.any_samples && !script.saw_time)
		say("the trace has no timestamps, so every time is 0: record with -e cs_etm/timestamp/");

	if (!itrace__is_only_branches(&job->options.itrace))
		job->outcome.instructions = etmf_sampler__instructions(script.sampler);
	etmf_sampler__free(script.sampler);
	run_cache__release(&script.cache);
	liner__release(&script.liner);
	return job__conclude(job, err);
}

static bool check_fields(const struct fields *fields, const struct etmf_itrace *itrace)
{
	u32 stacks = FIELD_BRSTACK | FIELD_BRSTACKSYM;

	if (fields->named & stacks && !itrace->last_branch)
		say("the fields brstack and brstacksym need branch stacks, such as --itrace=i1000il");
	else if (fields->named & (FIELD_SYM | FIELD_DSO) &&
		 !(fields->shown & (FIELD_IP | FIELD_ADDR | stacks)))
		say("the fields sym and dso describe an address: add ip or addr");
	else if (fields->named & FIELD_SYMOFF && !(fields->shown & (FIELD_SYM | FIELD_BRSTACKSYM)))
		say("the field symoff is part of sym: add that too");
	else
		return true;
	return false;
}

static bool check_script(struct options *options, void *settings)
{
	struct etmf_itrace *itrace = &options->itrace;

	if (!itrace__check_without(itrace, "GL",
				   "adds to the samples of other events, which only perf lists"))
		return false;
	if (!itrace->instructions && !itrace->cycles && !itrace->transactions &&
	    !itrace__check_without(itrace, "gl", "needs samples to add to: give i, y or x too"))
		return false;
	if (!itrace__makes_any_event(itrace) && !itrace->errors)
		itrace->branches = true;
	return check_fields(&((struct line_format *)settings)->fields, itrace);
}

static bool parse_fields(void *settings, const char *list)
{
	return fields__parse(&((struct line_format *)settings)->fields, list);
}

#define FLAG(member) NULL, offsetof(struct line_format, member)

static const struct option_spec script_options[] = {
	{ "fields", 'F', "FIELDS",
	  "of comm, pid, tid, cpu, time, period, event, flags,\n"
	  "ip, addr, sym, symoff, dso, brstack, brstacksym,\n"
	  "insn, insnlen and ipc; +FIELD and -FIELD edit the\n"
	  "default list",
	  parse_fields, 0 },
	{ "ns", 0, NULL, "print times in nanoseconds", FLAG(nanoseconds) },
	{ "no-demangle", 0, NULL, "print C++ and Rust names as they are in the file",
	  FLAG(no_demangle) },
	{},
};

int cmd_script(int argc, char **argv)
{
	static const struct builtin builtin = {
		.usage.description =
			"Prints a line for each sample, in the columns of perf script. The default is a\n"
			"sample for each taken branch.\n",
		.usage.examples = "  etmflow script -i perf.data --symfs sysroot -F ip,addr\n"
				  "  etmflow script --itrace=cre -F +flags\n"
				  "  etmflow script --itrace=i1000il16 -F ip,brstack\n",
		.usage.options = script_options,
		.usage.itrace_help = "b branches, c calls, r returns, e errors,\n"
				     "x transactions, i instructions or y cycles with a\n"
				     "period (100i, 100t, 100ns, 10us, 1ms), gN call\n"
				     "chains, lN branch stacks, sN skip N samples,\n"
				     "Z ignore timestamps, T take them as kernel time",
		.check = check_script,
		.run = run_script,
	};
	struct line_format format = { .fields.shown = DEFAULT_FIELDS };

	return builtin__main(&builtin, &format, argc, argv);
}
