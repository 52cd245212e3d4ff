// SPDX-License-Identifier: GPL-2.0
/*
 * usage: perf script --itrace=be -F tid,cpu,flags,ip,addr | truth-diff [OPTION...] TRUTH
 *
 * Compares decoded branches and exceptions with those that an emulated board really took, in
 * order. Prints how many are equal, or else the last difference and exits with status 1.
 *
 *   --per-cpu        compare CPU by CPU; otherwise the recording is of one thread
 *   --tid-shift N    in user space, the thread must be the context ID shifted right by N
 *   --with-gaps      trace may be lost where perf reports an error, and before it starts. Each
 *                    stretch must be in the truth, and the last one must be the truth's tail
 *   --no-exceptions  leave out exceptions, and allow the loss of a branch straight before one
 */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/array.h"
#include "core/util.h"

#define MAX_CPUS 8
#define STATUS_BAD_INPUT 2

struct event {
	u64 from, to; /* a decoded @to is 0 where the trace ends */
	u32 line;
	int tid;
	bool exception;
	bool user;
	bool last_traced;
	bool interrupted;
	bool after_gap;
	bool implied;
};

struct stream {
	ETMF_ARRAY(struct event) truth, decoded;
	bool gap, in_exception;
};

static struct stream streams[MAX_CPUS];
static int per_cpu, with_gaps, no_exceptions, tid_shift = -1;

static struct stream *stream_of(long cpu)
{
	if (per_cpu && (cpu < 0 || cpu >= MAX_CPUS))
		errx(STATUS_BAD_INPUT, "there is no CPU %ld", cpu);
	return &streams[per_cpu ? cpu : 0];
}

/* A line is "CPU CONTEXTID EL KIND FROM TO". */
static void add_truth(char *text, u32 line)
{
	struct stream *stream = stream_of(strtol(text, &text, 10));
	struct event event = { .line = line };
	const char *kind;

	event.tid = (int)(strtoul(text, &text, 16) >> (tid_shift < 0 ? 0 : tid_shift));
	event.user = !strtoul(text, &text, 10);
	kind = strtok_r(text, " ", &text);
	if (!kind)
		errx(STATUS_BAD_INPUT, "line %u of the truth is malformed", line);
	event.from = strtoull(text, &text, 16);
	event.to = strtoull(text, &text, 16);
	event.exception = *kind == 'x';

	if (stream->truth.nr) {
		struct event *last = &stream->truth.at[stream->truth.nr - 1];

		if (!strcmp(kind, "off") && last->exception == stream->in_exception)
			last->last_traced = true;
		if (event.exception && event.from == last->to)
			last->interrupted = true;
	}
	stream->in_exception = event.exception;
	if (kind[1] || (event.exception && no_exceptions))
		return;
	if (etmf_array__push(&stream->truth, event))
		errx(STATUS_BAD_INPUT, "out of memory");
}

/* As in the unpatched perf, an exception that ends the last buffer of a queue has no sample. */
static void end_buffer(struct stream *stream)
{
	struct event end = { .exception = true, .implied = true };
	size_t nr = stream->decoded.nr;

	if (no_exceptions || !nr || !stream->decoded.at[nr - 1].to ||
	    stream->decoded.at[nr - 1].exception)
		return;
	if (etmf_array__push(&stream->decoded, end))
		errx(STATUS_BAD_INPUT, "out of memory");
}

/* A line is "TID [CPU] FLAGS FROM => TO", or an error that names its CPU. */
static void add_decoded(char *text, u32 line)
{
	char *arrow = strstr(text, " => "), *cpu = strstr(text, " cpu "), *from = arrow;
	struct event event = { .line = line };
	struct stream *stream;

	if (cpu && strstr(text, "trace error")) {
		stream_of(strtol(cpu + strlen(" cpu "), NULL, 10))->gap = true;
		return;
	}
	cpu = strchr(text, '[');
	if (!arrow || !cpu)
		errx(STATUS_BAD_INPUT, "line %u is no branch sample: %s", line, text);
	while (from > cpu && from[-1] != ' ')
		from--;
	stream = stream_of(strtol(cpu + 1, NULL, 10));
	event.tid = (int)strtol(text, NULL, 10);
	event.from = strtoull(from, NULL, 16);
	event.to = strtoull(arrow + strlen(" => "), NULL, 16);
	event.exception = strstr(text, " int ") || strstr(text, " syscall ");
	if (strstr(text, " tr strt "))
		end_buffer(stream);
	if (strstr(text, " tr strt ") || (no_exceptions && (event.exception || !event.to)))
		return;

	event.after_gap = stream->gap;
	stream->gap = false;
	if (etmf_array__push(&stream->decoded, event))
		errx(STATUS_BAD_INPUT, "out of memory");
}

static void read_lines(FILE *file, void (*add)(char *text, u32 line))
{
	char text[1024];

	for (u32 line = 1; fgets(text, sizeof(text), file); line++)
		add(text, line);
}

/* perf gives an exception the last instruction that ran, and the truth the return address. */
static bool are_equal(const struct event *real, const struct event *decoded)
{
	if (real->exception != decoded->exception)
		return false;
	if (tid_shift >= 0 && real->user && !decoded->implied && real->tid != decoded->tid)
		return false;
	if (!real->exception && real->from != decoded->from)
		return false;
	return real->to == decoded->to || (!decoded->to && real->last_traced);
}

static bool may_be_lost(const struct event *real)
{
	return no_exceptions && (real->interrupted || real->last_traced);
}

/* How many events of a stream are still to be compared. Comparing goes backwards. */
struct place {
	size_t truth, decoded, equal;
};

/* Compares as far back as the gap before this stretch, or stops at a difference. */
static bool match_stretch(const struct stream *stream, struct place *at)
{
	const struct event *spare = NULL;

	while (at->decoded) {
		const struct event *decoded = &stream->decoded.at[at->decoded - 1];
		const struct event *real = at->truth ? &stream->truth.at[at->truth - 1] : NULL;
		bool only_ends_trace = decoded->implied || (!decoded->to && !decoded->exception);

		/* In a loop, whether it was lost shows only at the loop's first turn. */
		if (real && may_be_lost(real)) {
			spare = real;
			at->truth--;
			continue;
		}
		if (real && are_equal(real, decoded)) {
			at->truth--;
			at->equal++;
		} else if (spare && are_equal(spare, decoded)) {
			spare = NULL;
			at->equal++;
		} else if (!only_ends_trace) {
			return false;
		}
		at->decoded--;
		if (with_gaps && decoded->after_gap)
			break;
	}
	return true;
}

static bool find_stretch(const struct stream *stream, struct place *at)
{
	for (struct place start = *at; start.truth; start.truth--) {
		struct place end = start;

		if (match_stretch(stream, &end)) {
			*at = end;
			return true;
		}
	}
	return match_stretch(stream, at);
}

static void print_last(const char *name, const struct event *events, size_t nr)
{
	const struct event *event = nr ? &events[nr - 1] : NULL;

	if (!event)
		printf("%s: nothing\n", name);
	else
		printf("%s, line %u: thread %d %s %llx => %llx\n", name, event->line, event->tid,
		       event->exception ? "exception" : "branch", (unsigned long long)event->from,
		       (unsigned long long)event->to);
}

static size_t compare(const struct stream *stream)
{
	struct place at = { .truth = stream->truth.nr, .decoded = stream->decoded.nr };
	bool ok = match_stretch(stream, &at);

	while (ok && at.decoded)
		ok = find_stretch(stream, &at);
	while (ok && at.truth && may_be_lost(&stream->truth.at[at.truth - 1]))
		at.truth--;
	if (ok && (with_gaps || !at.truth))
		return at.equal;

	printf("a difference, with %zu equal events after it\n", at.equal);
	print_last("truth", stream->truth.at, at.truth);
	print_last("decoded", stream->decoded.at, at.decoded);
	exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	const struct option options[] = {
		{ "per-cpu", no_argument, &per_cpu, true },
		{ "with-gaps", no_argument, &with_gaps, true },
		{ "no-exceptions", no_argument, &no_exceptions, true },
		{ "tid-shift", required_argument, NULL, 't' },
		{},
	};
	size_t equal = 0, all = 0;
	FILE *truth;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1 && option != '?')
		tid_shift = option ? (int)strtol(optarg, NULL, 10) : tid_shift;
	if (option == '?' || optind != argc - 1)
		errx(STATUS_BAD_INPUT, "usage: truth-diff [OPTION...] TRUTH");
	truth = fopen(argv[optind], "r");
	if (!truth)
		err(STATUS_BAD_INPUT, "%s", argv[optind]);
	read_lines(truth, add_truth);
	fclose(truth);
	read_lines(stdin, add_decoded);

	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		end_buffer(&streams[cpu]);
		equal += compare(&streams[cpu]);
		all += streams[cpu].truth.nr;
	}
	printf("%zu of %zu\n", equal, all);
	return EXIT_SUCCESS;
}
