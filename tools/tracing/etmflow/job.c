// SPDX-License-Identifier: GPL-2.0
#include "job.h"
#include "builtin.h"
#include "console.h"
#include "synth/sampler.h"

static int set_up_session(struct job *job)
{
	const struct options *options = &job->options;
	int err = 0;

	job->session->config.trust_timestamps = options->itrace.trust_timestamps;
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
	job->options.session.message = say_for_library;
	job->options.session.message_context = &job->warnings;
	job->session = etmf_session__open(job->options.input, &job->options.session);
	if (!job->session)
		return false;
	job->capture = &job->session->capture;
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

int job__decode(struct job *job, enum etmf_order order, consume_fn consume, void *consumer)
{
	const struct etmf_decode_opts opts = {
		.order = order,
		.engine = job->options.session.engine,
		.no_checks = job->options.session.no_checks,
		.cycles = job->options.itrace.cycles || job->needs_cycles,
		.timeless = job->options.itrace.timeless,
	};
	struct etmf_slice slice;
	int err = etmf_capture__start(job->capture, &opts);

	while (!err) {
		err = etmf_capture__next(job->capture, ETMF_NEVER, &slice);
		if (err <= 0)
			break;
		if (!job->outcome.any_instructions)
			job->outcome.any_instructions = etmf_slice__has_instructions(&slice);
		err = consume(consumer, &slice);
		if (progress__is_due())
			show_progress(job->capture);
	}
	return err;
}

static int feed_counter(void *counter, const struct etmf_slice *slice)
{
	return etmf_counter__feed(counter, slice);
}

int job__count(struct job *job, etmf_tally_fn tally, void *context)
{
	struct etmf_counter *counter = must_have(etmf_counter__new(tally, context));
	int err = job__decode(job, ETMF_ORDER_ANY, feed_counter, counter);

	if (!err)
		err = etmf_counter__flush(counter);
	etmf_counter__free(counter);
	return err;
}

int job__conclude(struct job *job, int err)
{
	output__flush(&job->output);
	if (err) {
		say("%s: cannot decode: %s", job->options.input, strerror(-err));
		return STATUS_FAILED;
	}
	if (etmf_capture__summarise(job->capture, &job->outcome) == ETMF_VERDICT_NOTHING)
		return STATUS_FAILED;
	/* A loss is a warning, and so is damage to the file around the trace. */
	return job->options.strict && job->warnings ? STATUS_LOST : STATUS_DECODED;
}
