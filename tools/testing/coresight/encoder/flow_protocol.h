/* SPDX-License-Identifier: GPL-2.0 */
/* Between the flow encoder and its protocols. */
#ifndef GEN_FLOW_PROTOCOL_H
#define GEN_FLOW_PROTOCOL_H

#include "flow.h"
#include "random.h"

struct gen_flow_protocol {
	/* Both send the position and the context. */
	void (*sync)(struct gen_flow *flow, bool trace_on);
	void (*restart)(struct gen_flow *flow);
	/* Sends a target or a context that is due. */
	void (*settle)(struct gen_flow *flow);
	void (*stop)(struct gen_flow *flow);
	/* Sends some of the atoms that wait, and returns how many. */
	unsigned int (*atoms)(struct gen_flow *flow, unsigned int count);
	void (*run)(struct gen_flow *flow, uint32_t count); /* may be NULL */
	void (*branch)(struct gen_flow *flow, const struct gen_branch *branch);
	void (*exception)(struct gen_flow *flow, unsigned int number, uint64_t return_address,
			  uint64_t vector);
	void (*time)(struct gen_flow *flow, uint64_t timestamp);
};

extern const struct gen_flow_protocol gen_flow_etm3, gen_flow_etm4;

/* Comes before any element: settles what is due, and synchronises if it is time. */
void gen_flow__prepare(struct gen_flow *flow);
void gen_flow__atom(struct gen_flow *flow, bool taken);
void gen_flow__flush_atoms(struct gen_flow *flow);
void gen_flow__push_return(struct gen_flow *flow, uint64_t address);
bool gen_flow__predicts(const struct gen_flow *flow, uint64_t target);

#endif /* GEN_FLOW_PROTOCOL_H */
