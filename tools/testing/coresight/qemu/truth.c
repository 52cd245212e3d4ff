// SPDX-License-Identifier: GPL-2.0
#include "truth.h"

void cs_truth__write(const struct cs_source *source, const char *kind, uint64_t from, uint64_t to)
{
	if (!source->options.truth)
		return;
	fprintf(source->options.truth, "%d %" PRIx32 " %u %s %" PRIx64 " %" PRIx64 "\n",
		CPU(source->cpu)->cpu_index, source->process, source->context.el, kind,
		from & ~UINT64_C(1), to & ~UINT64_C(1));
}

void cs_truth__flush(const struct cs_source *source)
{
	if (source->options.truth)
		fflush(source->options.truth);
}
