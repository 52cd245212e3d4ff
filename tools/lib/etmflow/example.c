// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Lists the ranges and the gaps of a trace. It is both C and C++:
 *
 *	cc example.c $(pkg-config --cflags --libs libetmflow) -o example
 *	./example perf.data [SYMFS]
 */
#include <etmflow.h>
#include <inttypes.h>
#include <stdio.h>

static void print_event(const struct etmf_event *event)
{
	if (event->type == ETMF_EVENT_RANGE)
		printf("%" PRIx64 " %" PRIx64 " %" PRIu32 "\n", event->range.start,
		       event->range.end, event->range.instructions);
	else if (event->type == ETMF_EVENT_GAP)
		printf("# gap: %s\n", etmf_gap_cause__name(event->gap.cause));
}

int main(int argc, char **argv)
{
	ETMF_OPTS(etmf_session_opts, opts, .symfs = argc > 2 ? argv[2] : NULL);
	ETMF_OPTS(etmf_stats, stats);
	struct etmf_session *session;
	struct etmf_event event;
	int got;

	/* The library says what is wrong, on standard error unless opts.message is set. */
	session = etmf_session__open(argc > 1 ? argv[1] : "perf.data", &opts);
	if (!session)
		return 1;
	while ((got = etmf_session__next(session, &event)) > 0)
		print_event(&event);
	if (!got && !etmf_session__stats(session, &stats))
		printf("# libetmflow %s decoded %" PRIu64 " of %" PRIu64 " bytes\n", etmf_version(),
		       stats.decoded_bytes, stats.trace_bytes);
	etmf_session__close(session);
	return got < 0;
}
