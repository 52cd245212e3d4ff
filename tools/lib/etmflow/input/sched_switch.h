/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Reads sched:sched_switch samples, whose layout the recording's tracing data gives. */
#ifndef ETMF_INPUT_SCHED_SWITCH_H
#define ETMF_INPUT_SCHED_SWITCH_H

#include "auxtrace/recording.h"
#include "input/cursor.h"

/* A zeroed one knows no such tracepoint. */
struct etmf_switch_format {
	bool known;
	u32 id; /* the config of its event */
	size_t prev_tid; /* offsets in a sample's raw data */
	size_t next_tid;
	size_t next_comm; /* 0 if it is not a plain array */
};

/* Reads tracing data, which need not have the tracepoint. Returns 0, -EINVAL or -ENOMEM. */
int etmf_switch_format__parse(struct etmf_switch_format *format, struct etmf_cursor *cursor);
/* Returns false if @raw is too short. */
bool etmf_switch_format__read(const struct etmf_switch_format *format,
			      const struct etmf_cursor *raw, struct etmf_sched_switch *fact);

#endif /* ETMF_INPUT_SCHED_SWITCH_H */
