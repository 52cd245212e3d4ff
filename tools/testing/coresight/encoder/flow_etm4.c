// SPDX-License-Identifier: GPL-2.0
/* The flow encoder for ETMv4 and ETE. */
#include "flow_protocol.h"

#define MAX_WRONG_PATH 7
#define COMMIT_RARITY 4

static bool chance(struct gen_flow *flow, uint32_t rarity)
{
	return gen_random__one_in(&flow->random, rarity);
}

static enum gen_form choose_form(struct gen_flow *flow, uint64_t address, enum gen_form smallest)
{
	enum gen_form form;

	if (flow->options.no_compression)
		return GEN_FORM_LONG64;
	if (!chance(flow, flow->options.longer_form))
		return GEN_FORM_BEST;
	form = smallest + gen_random__below(&flow->random, GEN_FORM_LONG64 - smallest + 1);
	return gen_etm4__fits(&flow->etm4, address, form) ? form : GEN_FORM_BEST;
}

/* The identifiers that a context packet must carry. */
static unsigned int identifiers(const struct gen_flow *flow, bool all)
{
	const struct gen_context *now = &flow->context, *before = &flow->traced_context;
	unsigned int with = 0;

	if (gen_unit__has(flow->unit, GEN_CONTEXT_ID) &&
	    (all || now->context_id != before->context_id))
		with |= GEN_WITH_CONTEXT_ID;
	if (gen_unit__has(flow->unit, GEN_VMID) && (all || now->vmid != before->vmid))
		with |= GEN_WITH_VMID;
	return with;
}

static bool context_is_due(const struct gen_flow *flow)
{
	const struct gen_context *now = &flow->context, *before = &flow->traced_context;

	return identifiers(flow, false) || now->el != before->el ||
	       now->aarch32 != before->aarch32 || now->secure != before->secure;
}

static void send_address_context(struct gen_flow *flow, uint64_t address, bool all)
{
	gen_etm4__address_context(&flow->etm4, address, choose_form(flow, address, GEN_FORM_LONG32),
				  &flow->context, identifiers(flow, all));
	flow->traced_context = flow->context;
}

static void send_address(struct gen_flow *flow, uint64_t address)
{
	gen_flow__flush_atoms(flow);
	if (context_is_due(flow))
		send_address_context(flow, address, false);
	else
		gen_etm4__address(&flow->etm4, address, choose_form(flow, address, GEN_FORM_MATCH));
}

/* The unit commits, without a packet, what would be deeper than it can speculate. */
static void count_elements(struct gen_flow *flow, uint32_t count)
{
	flow->uncommitted += count;
	if (flow->uncommitted > flow->unit->trcidr8)
		flow->uncommitted = flow->unit->trcidr8;
}

static unsigned int send_atoms(struct gen_flow *flow, unsigned int count)
{
	count = gen_etm4__atoms(&flow->etm4, flow->atoms, count);
	count_elements(flow, count);
	return count;
}

static void restart(struct gen_flow *flow)
{
	gen_etm4__header(&flow->etm4, GEN_ETM4_TRACE_ON);
	send_address_context(flow, flow->position, true);
}

static void send_sync(struct gen_flow *flow, bool trace_on)
{
	struct gen_trace_info info = {
		.speculation = flow->uncommitted,
		.cycle_threshold = flow->options.cycle_threshold,
	};

	gen_etm4__async(&flow->etm4);
	gen_etm4__trace_info(&flow->etm4, &info);
	if (trace_on)
		restart(flow);
	else
		send_address_context(flow, flow->position, true);
	flow->target = GEN_TARGET_KNOWN;
}

static bool target_is_due(const struct gen_flow *flow)
{
	return flow->target == GEN_TARGET_DUE || flow->target == GEN_TARGET_DUE_OR_PREDICTED;
}

static bool target_is_on_stack(const struct gen_flow *flow)
{
	return flow->target == GEN_TARGET_DUE_OR_PREDICTED &&
	       gen_flow__predicts(flow, flow->position);
}

/* A BLR is compared with the stack, and pops it, before it pushes its own link. */
static void finish_branch(struct gen_flow *flow, bool predicted)
{
	flow->nr_returns -= predicted;
	if (flow->has_link)
		gen_flow__push_return(flow, flow->link);
	flow->has_link = false;
	flow->target = predicted ? GEN_TARGET_PREDICTED : GEN_TARGET_KNOWN;
}

static void settle(struct gen_flow *flow)
{
	if (target_is_due(flow)) {
		bool predicted = target_is_on_stack(flow) && !context_is_due(flow);

		if (!predicted)
			send_address(flow, flow->position);
		finish_branch(flow, predicted);
	} else if (context_is_due(flow)) {
		gen_flow__flush_atoms(flow);
		gen_etm4__context(&flow->etm4, &flow->context, identifiers(flow, false));
		flow->traced_context = flow->context;
	}
}

/* A decoder takes a prediction only when an atom or an exception follows. */
static void settle_without_prediction(struct gen_flow *flow)
{
	settle(flow);
	gen_flow__flush_atoms(flow);
	if (flow->target == GEN_TARGET_PREDICTED)
		send_address(flow, flow->position);
	flow->target = GEN_TARGET_KNOWN;
	flow->nr_returns = 0;
}

static void commit(struct gen_flow *flow, uint32_t count)
{
	gen_etm4__commit(&flow->etm4, count);
	flow->uncommitted -= count;
}

static void stop(struct gen_flow *flow)
{
	settle_without_prediction(flow);
	if (flow->uncommitted)
		commit(flow, flow->uncommitted);
	if (flow->overflowed)
		gen_etm4__overflow(&flow->etm4);
}

static void send_wrong_elements(struct gen_flow *flow, uint32_t count)
{
	for (; count; count--) {
		bool taken = chance(flow, 2);

		gen_flow__atom(flow, taken);
		if (taken && chance(flow, 4))
			send_address(flow, flow->position + 4 * (uint64_t)count);
	}
}

/* Traces the branch wrongly, goes some way down that path, and then takes it all back. */
static void mispredict(struct gen_flow *flow, bool taken, uint32_t depth)
{
	gen_flow__flush_atoms(flow);
	gen_flow__atom(flow, !taken);
	if (!taken && chance(flow, 2))
		send_address(flow, flow->position + 64);
	send_wrong_elements(flow, depth);

	if (chance(flow, 2) && flow->uncommitted + flow->nr_atoms <= flow->unit->trcidr8 &&
	    gen_etm4__mispredict(&flow->etm4, flow->atoms, flow->nr_atoms, depth)) {
		count_elements(flow, flow->nr_atoms);
		flow->atoms = 0;
		flow->nr_atoms = 0;
	} else {
		gen_flow__flush_atoms(flow);
		if (!gen_etm4__mispredict(&flow->etm4, 0, 0, depth))
			gen_etm4__cancel(&flow->etm4, depth, true);
	}
	flow->uncommitted -= depth;
}

/* Returns true if it has traced the branch's atom. */
static bool speculate(struct gen_flow *flow, bool taken)
{
	uint32_t limit = flow->unit->trcidr8, depth;

	if (flow->uncommitted && !flow->options.commit_by_cycles && chance(flow, COMMIT_RARITY))
		commit(flow, 1 + gen_random__below(&flow->random, flow->uncommitted));
	if (!limit || !chance(flow, flow->options.wrong_path))
		return false;

	depth = gen_random__below(&flow->random, limit < MAX_WRONG_PATH ? limit : MAX_WRONG_PATH);
	if (chance(flow, 2)) {
		mispredict(flow, taken, depth);
		return true;
	}
	send_wrong_elements(flow, depth + 1);
	gen_flow__flush_atoms(flow);
	gen_etm4__cancel(&flow->etm4, depth + 1, false);
	flow->uncommitted -= depth + 1;
	return false;
}

/* It implies that no branch was taken on the way. */
static void send_source_address(struct gen_flow *flow, uint64_t address)
{
	while (flow->nr_atoms && !(flow->atoms >> (flow->nr_atoms - 1)))
		flow->nr_atoms--;
	gen_flow__flush_atoms(flow);
	gen_etm4__source_address(&flow->etm4, address, choose_form(flow, address, GEN_FORM_MATCH));
	count_elements(flow, 1);
}

static void send_outcome(struct gen_flow *flow, const struct gen_branch *branch)
{
	if (speculate(flow, branch->taken))
		return;
	if (branch->taken && !branch->not_a_branch && chance(flow, flow->options.source_address))
		send_source_address(flow, branch->address);
	else
		gen_flow__atom(flow, branch->taken);
}

static void send_branch(struct gen_flow *flow, const struct gen_branch *branch)
{
	send_outcome(flow, branch);
	flow->target = GEN_TARGET_KNOWN;
	if (!branch->taken || branch->not_a_branch)
		return;
	if (branch->exception_return && flow->unit->protocol == GEN_ETM4) {
		gen_flow__flush_atoms(flow);
		gen_etm4__header(&flow->etm4, GEN_ETM4_EXCEPTION_RETURN);
	}
	flow->link = branch->next;
	flow->has_link = branch->link;
	if (branch->indirect)
		flow->target = GEN_TARGET_DUE_OR_PREDICTED;
	else if (gen_unit__has(flow->unit, GEN_BROADCAST) && !branch->outside_broadcast)
		flow->target = GEN_TARGET_DUE;
	else
		finish_branch(flow, false);
}

static void send_exception(struct gen_flow *flow, unsigned int number, uint64_t return_address,
			   uint64_t vector)
{
	bool at_target = target_is_due(flow) && return_address == flow->position &&
			 chance(flow, flow->options.at_target);

	/* Its address follows when the context there is known. */
	(void)vector;
	if (at_target)
		finish_branch(flow, target_is_on_stack(flow));
	else
		gen_flow__prepare(flow);
	gen_flow__flush_atoms(flow);
	gen_etm4__exception(&flow->etm4, number, at_target);
	send_address(flow, return_address);
	count_elements(flow, 1);
	flow->target = GEN_TARGET_DUE;
}

/* These packets may come before a target, or after it. */
static void make_way(struct gen_flow *flow)
{
	if (!chance(flow, flow->options.longer_form))
		settle(flow);
	gen_flow__flush_atoms(flow);
}

static void send_time(struct gen_flow *flow, uint64_t timestamp)
{
	make_way(flow);
	if (gen_unit__has(flow->unit, GEN_TIME_MARKERS))
		gen_etm4__header(&flow->etm4, GEN_ETM4_TIME_MARKER);
	gen_etm4__timestamp(&flow->etm4, timestamp, -1, flow->options.no_compression);
}

void gen_flow__cycles(struct gen_flow *flow, uint32_t cycles)
{
	uint32_t commits;

	make_way(flow);
	commits = gen_unit__has(flow->unit, GEN_CYCLES_COMMIT) ? flow->uncommitted : 0;
	gen_etm4__cycles(&flow->etm4, cycles, commits, 0);
	flow->uncommitted -= commits;
}

void gen_flow__skip(struct gen_flow *flow, uint32_t count, uint64_t address)
{
	settle_without_prediction(flow);
	if (!gen_etm4__q(&flow->etm4, count, address, choose_form(flow, address, GEN_FORM_MATCH))) {
		gen_etm4__q_alone(&flow->etm4, count);
		send_address(flow, address);
	}
	count_elements(flow, 1);
	flow->position = address;
}

const struct gen_flow_protocol gen_flow_etm4 = {
	.sync = send_sync,
	.restart = restart,
	.settle = settle,
	.stop = stop,
	.atoms = send_atoms,
	.branch = send_branch,
	.exception = send_exception,
	.time = send_time,
};
