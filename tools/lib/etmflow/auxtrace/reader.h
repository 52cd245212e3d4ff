/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A reader goes through one fragment, a chunk at a time, and hands each source's bytes to its lane. */
#ifndef ETMF_AUXTRACE_READER_H
#define ETMF_AUXTRACE_READER_H

#include "auxtrace/lane.h"

struct etmf_reader {
	/* Set by the caller. */
	struct etmf_capture *capture;
	/*
	 * Gives the lane for a source that has bytes here, or NULL to pass them by.
	 * Returns 0 or -errno.
	 */
	int (*lane_for)(void *context, const struct etmf_source *source, struct etmf_lane **lane);
	void *context;
	bool keeps_account; /* one reader of each fragment does */

	struct etmf_fragment fragment;
	bool final;
	bool active;
	size_t position;
	size_t dropped_up_to; /* the pages before this have been given back */
	struct etmf_deformatter deformatter;
	struct etmf_lane *lanes[ETMF_NR_TRACE_IDS]; /* those begun, in any order */
	u8 lane_ids[ETMF_NR_TRACE_IDS];
	size_t nr_lanes;
	bool asked[ETMF_NR_TRACE_IDS];
	bool after_barrier;
};

/* @final: the fragment is the last of its buffer. */
void etmf_reader__open(struct etmf_reader *reader, const struct etmf_fragment *fragment,
		       bool final);
/* Reads a chunk, and clears active after the last. Returns 0 or -errno. */
int etmf_reader__step(struct etmf_reader *reader);

#endif /* ETMF_AUXTRACE_READER_H */
