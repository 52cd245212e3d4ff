// SPDX-License-Identifier: GPL-2.0
/* etmflow report: where the program spent its instructions. */
#include <stdlib.h>

#include "builtin.h"
#include "console.h"
#include "profile.h"
#include "samples.h"

struct report_settings {
	struct table_format format;
	bool no_demangle;
	bool stdio; /* the only interface that there is */
};

struct report {
	struct names names;
	struct profile profiles[NR_EVENTS];
	u32 branch_filter;
};

static int count_instructions(void *context, const struct etmf_tally *tally)
{
	struct report *report = context;
	struct origin origin = { .task = tally->task, .cpu = tally->cpu };

	if (!tally->block)
		return 0;
	origin.region = &tally->tables->regions.at[tally->block->region];
	profile__add_block(&report->profiles[ETMF_SAMPLE_INSTRUCTION], &origin, tally->tables,
			   tally->block, tally->times);
	return 0;
}

static int count_branches(void *context, const struct etmf_tally *tally)
{
	struct report *report = context;
	struct origin origin = { .task = tally->task, .cpu = tally->cpu };

	if (!tally->branch || !(tally->branch->flags & report->branch_filter))
		return 0;
	origin.region = &tally->tables->regions.at[tally->branch->from_region];
	profile__add(&report->profiles[ETMF_SAMPLE_BRANCH], &origin, tally->branch->from,
		     tally->times, tally->times);
	return 0;
}

static int count_sample(void *context, const struct etmf_sample *sample)
{
	const struct etmf_slice *slice = sample->slice;
	struct origin origin = { slice->task, &slice->tables->regions.at[sample->at.from_region],
				 slice->cpu };
	struct report *report = context;

	if (sample->type < NR_EVENTS)
		profile__add(&report->profiles[sample->type], &origin, sample->at.from, 1,
			     sample->period);
	return 0;
}

static int feed_sampler(void *sampler, const struct etmf_slice *slice)
{
	return etmf_sampler__feed(sampler, slice);
}

static int count_samples(struct job *job, struct report *report)
{
	struct etmf_sampler *sampler = job__new_sampler(job, count_sample, report);
	int err = job__decode(job, ETMF_ORDER_TIME, feed_sampler, sampler);

	job->outcome.instructions = etmf_sampler__instructions(sampler);
	etmf_sampler__free(sampler);
	return err;
}

static int count(struct job *job, struct report *report)
{
	const struct etmf_itrace *itrace = &job->options.itrace;

	if (!itrace__makes_any_event(itrace))
		return job__count(job, count_instructions, report);
	job->outcome.itrace = itrace;
	report->branch_filter = etmf_sampler__branch_filter(itrace);
	if (itrace__is_only_branches(itrace))
		return job__count(job, count_branches, report);
	return count_samples(job, report);
}

static void print_tables(struct job *job, struct report *report, const struct table_format *format)
{
	for (int type = 0; type < NR_EVENTS; type++) {
		struct table *table = &report->profiles[type].table;
		struct text event = {};

		if (!table->rows.nr)
			continue;
		if (job->outcome.any_samples)
			text__add(&job->output.text, "\n\n");
		job->outcome.any_samples = true;
		job__name_event(job, type, &event);
		table__print(table, format, &event, &job->output);
		text__release(&event);
	}
}

static int run_report(struct job *job, void *context)
{
	const struct report_settings *settings = context;
	struct report report = {};
	int err;

	names__init(&report.names, job, !settings->no_demangle);
	for (int type = 0; type < NR_EVENTS; type++)
		report.profiles[type].names = &report.names;
	err = count(job, &report);
	if (!err)
		print_tables(job, &report, &settings->format);
	for (int type = 0; type < NR_EVENTS; type++)
		profile__release(&report.profiles[type]);
	names__release(&report.names);
	return job__conclude(job, err);
}

static bool check_report(struct options *options, void *settings)
{
	const struct etmf_itrace *itrace = &options->itrace;

	(void)settings;
	if (itrace->initial_skip && !itrace__makes_any_event(itrace)) {
		say("--itrace letter 's' skips samples, and so needs b, c, r, i, y or x");
		return false;
	}
	return itrace__check_without(
		itrace, "gGlL",
		"is not supported here: report shows no stacks, but `etmflow script` does");
}

static struct table_format *format_of(void *settings)
{
	return &((struct report_settings *)settings)->format;
}

static bool parse_sort(void *settings, const char *keys)
{
	return table_format__parse_keys(format_of(settings), keys);
}

static bool parse_separator(void *settings, const char *separator)
{
	if (!strcmp(separator, ".")) {
		say("--field-separator cannot be '.', which stands for the separator inside names");
		return false;
	}
	format_of(settings)->separator = separator;
	return true;
}

static bool parse_percent_limit(void *settings, const char *text)
{
	char *end;
	double limit = strtod(text, &end);

	if (end == text || end != text + strspn(text, "0123456789.") ||
	    (*end && strcmp(end, "%") != 0) || limit > 100) {
		say("--percent-limit %s: give a number from 0 to 100", text);
		return false;
	}
	format_of(settings)->percent_limit = limit;
	return true;
}

#define FLAG(member) NULL, offsetof(struct report_settings, member)

static const struct option_spec report_options[] = {
	{ "sort", 's', "KEYS", "of comm, pid, tid, cpu, dso and sym; the default is\ncomm,dso,sym",
	  parse_sort, 0 },
	{ "show-nr-samples", 'n', NULL, "add a column with the counts", FLAG(format.show_samples) },
	{ "show-total-period", 0, NULL, "add a column with the sums of the periods",
	  FLAG(format.show_period) },
	{ "percent-limit", 0, "N", "leave out rows under N percent", parse_percent_limit, 0 },
	{ "field-separator", 't', "S", "put S between the columns, and do not pad them",
	  parse_separator, 0 },
	{ "quiet", 'q', NULL, "print no headings", FLAG(format.quiet) },
	{ "no-demangle", 0, NULL, "print C++ and Rust names as they are in the file",
	  FLAG(no_demangle) },
	{ "stdio", 0, NULL, "print plain text, which is also the default", FLAG(stdio) },
	{},
};

int cmd_report(int argc, char **argv)
{
	static const struct builtin builtin = {
		.usage.description =
			"Prints perf's table of hot functions, ranked by the exact number of instructions\n"
			"that ran in each.\n",
		.usage.examples =
			"  etmflow report -i perf.data --symfs sysroot\n"
			"  etmflow report --itrace=b --sort dso,sym -n --percent-limit 1\n"
			"  etmflow report -i etf0.bin --image firmware.elf\n",
		.usage.options = report_options,
		.usage.itrace_help = "rank by samples, as perf does: b taken branches,\n"
				     "c calls, r returns, i100i every 100th instruction,\n"
				     "y cycles, x transactions",
		.check = check_report,
		.run = run_report,
	};
	struct report_settings settings = {
		.format = { .keys = { KEY_COMM, KEY_DSO, KEY_SYM }, .nr_keys = 3 },
	};

	return builtin__main(&builtin, &settings, argc, argv);
}
