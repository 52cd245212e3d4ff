/* SPDX-License-Identifier: GPL-2.0 */
/* The ground truth: what a CPU did while it was traced, as text that the encoder never sees. */
#ifndef CS_TRUTH_H
#define CS_TRUTH_H

#include "source.h"

/* Writes "CPU CONTEXTID EL KIND FROM TO", if the board keeps a ground truth. */
void cs_truth__write(const struct cs_source *source, const char *kind, uint64_t from, uint64_t to);
void cs_truth__flush(const struct cs_source *source);

#endif /* CS_TRUTH_H */
