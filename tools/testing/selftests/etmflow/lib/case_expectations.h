/* SPDX-License-Identifier: GPL-2.0 */
/* The @expect lines of a protocol case. */
#ifndef CASE_EXPECTATIONS_H
#define CASE_EXPECTATIONS_H

#include "flow_events.h"

/*
 * Whether @events are exactly those in @text, whose symbols are in @elf. Prints
 * the difference if not. Only @ordered decoding has times and timestamps.
 */
bool case_expectations__hold(const char *text, const char *elf, const struct flow_events *events,
			     bool ordered);

#endif /* CASE_EXPECTATIONS_H */
