// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sched.h>
#include <unistd.h>

#include "builtin.h"
#include "console.h"
#include "job.h"
#include "synth/excerpt.h"
#include "synth/sampler.h"

static int set_up_session(struct job *job)
{
	const struct options *options = &job->options;
	int err = 0;

	job->session->config.trust_timestamps = options->itrace.trust_timestamps;
	job->session->config.only_recorded_images = options->only_recorded_images;
	for (size_t i = 0; !err && i < options->images.nr; i++)
		err = etmf_session__add_image(job->session, options->images.at[i].path,
					      options->images.at[i].address);
	for (int reg = 0; !err && reg < ETMF_NR_REGISTERS; reg++)
		if (options->regs_given & BIT(reg))
			err = etmf_session__set_register(job->session, etmf_register__name(reg),
							 options->regs[reg]);
	return err;
}

bool job__open(struct job *job, const char *input)
{
	job->options.input = input;
	job->outcome = (struct etmf_outcome){};
	job->any_selected = job->any_time = false;
	job->options.session.message = say_for_library;
	job->options.session.message_context = &job->warnings;
	job->session = etmf_session__open(job->options.input, &job->options.session);
	if (!job->session)
		return false;
	job->capture = &job->session->capture;
	code_filter__free(job->code_filter);
	job->code_filter =
		filters__choose_code(&job->options.filters) ? code_filter__new(job) : NULL;
	return !set_up_session(job) && !etmf_session__load(job->session);
}

int builtin__main(const struct builtin *builtin, void *settings, int argc, char **argv)
{
	struct job job = {};
	int status;

	if (!options__parse(&job.options, &builtin->usage, settings, argc, argv, &status))
		return status;
	/* Status 0 under --strict vouches for the whole trace. */
	job.output.must_finish = job.options.strict;
	progress__start();

	if (builtin->check && !builtin->check(&job.options, settings))
		status = STATUS_USAGE;
	else if (!builtin->opens_inputs && !job__open(&job, job.options.input))
		status = STATUS_FAILED;
	else
		status = builtin->run(&job, settings);

	progress__erase();
	output__close(&job.output);
	code_filter__free(job.code_filter);
	if (job.session)
		etmf_session__close(job.session);
	options__release(&job.options);
	return status;
}

static void show_progress(const struct etmf_capture *capture)
{
	double size = (double)max_u64(etmf_capture__size(capture), 1);

	progress__show("%.0f%% of %.1f MB decoded",
		       100 * (double)capture->account.read_bytes / size, size / 1e6);
}

static u32 count_cpus(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return (u32)sysconf(_SC_NPROCESSORS_ONLN);
	return CPU_COUNT(&allowed);
}

static int decode_all(struct job *job, enum etmf_order order, consume_fn consume, void *consumer)
{
	const struct etmf_decode_opts opts = {
		.order = order,
		.engine = job->options.session.engine,
		.no_checks = job->options.session.no_checks,
		.cycles = job->options.itrace.cycles || job->needs_cycles,
		.timeless = job->options.itrace.timeless,
		.counts_only = job->counts_only,
		.ignored = job->ignored,
		.threads = job->options.session.threads ?: count_cpus(),
	};
	struct etmf_slice slice;
	int err = etmf_capture__start(job->capture, &opts);

	while (!err) {
		err = etmf_capture__next(job->capture, ETMF_NEVER, &slice);
		if (err <= 0)
			break;
		if (!job->outcome.any_instructions)
			job->outcome.any_instructions = etmf_slice__has_instructions(&slice);
		job->any_time |= slice.time_kind != ETMF_TIME_UNKNOWN;
		err = consume(consumer, &slice);
		if (progress__is_due())
			show_progress(job->capture);
	}
	return err;
}

struct extent {
	u64 first_time, last_time;
	u64 instructions;
	bool timed; /* by the trace itself, and not just by when it was collected */
};

static bool shows_own_time(const struct etmf_slice *slice)
{
	return slice->time_kind == ETMF_TIME_MEASURED || slice->start_time != slice->end_time;
}

static int stop_at_time(void *context, const struct etmf_slice *slice)
{
	(void)context;
	return shows_own_time(slice) ? -ECANCELED : 0;
}

bool job__is_timed(struct job *job)
{
	int err;

	if (!job->session->input.has_time_column)
		return false;
	err = decode_all(job, ETMF_ORDER_TIME, stop_at_time, NULL);
	etmf_capture__rewind(job->capture);
	return err == -ECANCELED;
}

static int measure_slice(void *context, const struct etmf_slice *slice)
{
	struct extent *extent = context;

	extent->instructions += etmf_slice__count(slice, slice->nr_words);
	if (slice->time_kind == ETMF_TIME_UNKNOWN || !slice->nr_words)
		return 0;
	extent->timed |= shows_own_time(slice);
	extent->first_time = min_u64(extent->first_time, slice->start_time);
	extent->last_time = max_u64(extent->last_time, slice->end_time);
	return 0;
}

/* A share of the trace needs its whole extent: in time if it has any, or else in instructions. */
static int place_shares(struct job *job, enum etmf_order order)
{
	struct filters *filters = &job->options.filters;
	struct extent extent = { .first_time = ETMF_NEVER };
	int err = decode_all(job, order, measure_slice, &extent);

	etmf_capture__rewind(job->capture);
	filters->selection.times_are_positions =
		!extent.timed || extent.first_time == extent.last_time;
	if (filters->selection.times_are_positions)
		filters__place_shares(filters, 1, extent.instructions);
	else
		filters__place_shares(filters, extent.first_time,
				      extent.last_time - extent.first_time);
	return err;
}

struct delivery {
	struct job *job;
	consume_fn consume;
	void *consumer;
};

static int deliver_selected(void *context, const struct etmf_slice *slice)
{
	struct delivery *delivery = context;

	if (!delivery->job->any_selected && !slice->left_out)
		delivery->job->any_selected = etmf_slice__has_instructions(slice) ||
					      slice->first_step || slice->last_step;
	return delivery->consume(delivery->consumer, slice);
}

static int feed_selector(void *selector, const struct etmf_slice *slice)
{
	return etmf_selector__feed(selector, slice);
}

int job__decode(struct job *job, enum etmf_order order, consume_fn consume, void *consumer)
{
	const struct filters *filters = &job->options.filters;
	const struct etmf_selection *selection = &filters->selection;
	struct delivery delivery = { job, consume, consumer };
	struct etmf_selector *selector;
	int err;

	if (!filters__any(filters))
		return decode_all(job, order, consume, consumer);
	if (order == ETMF_ORDER_ANY &&
	    (selection->times.nr || filters->shares.nr || selection->last))
		order = ETMF_ORDER_TIME;
	err = filters->shares.nr ? place_shares(job, order) : 0;
	selector = must_have(etmf_selector__new(selection, deliver_selected, &delivery));
	err = err ?: decode_all(job, order, feed_selector, selector);
	err = err ?: etmf_selector__finish(selector);
	etmf_selector__free(selector);
	return err;
}

static int feed_counter(void *counter, const struct etmf_slice *slice)
{
	return etmf_counter__feed(counter, slice);
}

int job__count(struct job *job, etmf_tally_fn tally, void *context)
{
	const struct filters *filters = &job->options.filters;
	struct filtered_tally filtered = { job->code_filter, tally, context };
	struct etmf_counter *counter =
		must_have(job->code_filter ? etmf_counter__new(code_filter__tally, &filtered) :
					     etmf_counter__new(tally, context));
	int err;

	etmf_counter__ignore(counter, job->ignored);
	job->counts_only = !filters->shares.nr && etmf_selection__is_all(&filters->selection);
	err = job__decode(job, ETMF_ORDER_ANY, feed_counter, counter);
	job->counts_only = false;
	err = err ?: etmf_counter__flush(counter);
	etmf_counter__free(counter);
	return err;
}

/* Returns true if it said that the filters left nothing. */
static bool explain_filters(const struct job *job)
{
	const struct filters *filters = &job->options.filters;

	if (!filters__any(filters) ||
	    (job->any_selected && (!job->code_filter || code_filter__matched(job->code_filter))))
		return false;
	if (filters->selection.times.nr && !filters->shares.nr && !job->any_time)
		say("the trace has no timestamps: give --time a share of its instructions, such as 99%%-100%%");
	else
		say("nothing that was decoded passes the filters: `etmflow report --sort comm,tid,cpu,dso,sym` lists what ran");
	return true;
}

int job__conclude(struct job *job, int err)
{
	output__flush(&job->output);
	if (err) {
		say("%s: cannot decode: %s", job->options.input, strerror(-err));
		return STATUS_FAILED;
	}
	if (job->outcome.any_instructions && explain_filters(job)) {
		job->outcome.itrace = NULL;
		etmf_capture__summarise(job->capture, &job->outcome);
		return STATUS_FAILED;
	}
	if (etmf_capture__summarise(job->capture, &job->outcome) == ETMF_VERDICT_NOTHING)
		return STATUS_FAILED;
	/* A loss is a warning, and so is damage to the file around the trace. */
	return job->options.strict && job->warnings ? STATUS_LOST : STATUS_DECODED;
}
