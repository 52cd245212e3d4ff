/* SPDX-License-Identifier: GPL-2.0 */
/* Standard output, without stdio's cost for each line. If it cannot be written, we exit. */
#ifndef ETMFLOW_OUTPUT_H
#define ETMFLOW_OUTPUT_H

#include "text.h"

/* Large enough to make system calls rare, and small enough to stay in the cache. */
#define OUTPUT_CHUNK (64 << 10)

struct output {
	struct text text;
	bool must_finish; /* it is a failure if the reader goes away */
};

void output__flush(struct output *output);
void output__close(struct output *output);

static inline void output__flush_if_full(struct output *output)
{
	if (unlikely(output->text.nr >= OUTPUT_CHUNK))
		output__flush(output);
}

#endif /* ETMFLOW_OUTPUT_H */
