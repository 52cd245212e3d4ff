// SPDX-License-Identifier: GPL-2.0
/* The ETMv3.5 of a Cortex-A7 and the PTM 1.1 of a Cortex-A15, which are programmed alike. */
#include "devices.h"

#define REG(offset) CS_REG(&source->component, offset)

#define ETMCR 0x000
#define ETMCCR 0x004
#define ETMSR 0x010
#define ETMSCR 0x014
#define ETMTSSCR 0x018
#define ETMTECR2 0x01c
#define ETMTEEVR 0x020
#define ETMTECR1 0x024
#define ETMACVR(n) (0x040 + 4 * (n))
#define ETMACTR(n) (0x080 + 4 * (n))
#define ETMCNTRLDVR(n) (0x140 + 4 * (n))
#define ETMCNTENR(n) (0x150 + 4 * (n))
#define ETMCNTRLDEVR(n) (0x160 + 4 * (n))
#define ETMCNTVR(n) (0x170 + 4 * (n))
#define ETMSQ12EVR 0x180
#define ETMSQ21EVR 0x184
#define ETMSQ23EVR 0x188
#define ETMSQ31EVR 0x18c
#define ETMSQ32EVR 0x190
#define ETMSQ13EVR 0x194
#define ETMSQR 0x19c
#define ETMCIDCVR 0x1b0
#define ETMCIDCMR 0x1bc
#define ETMSYNCFR 0x1e0
#define ETMIDR 0x1e4
#define ETMCCER 0x1e8
#define ETMTSEVR 0x1f8
#define ETMTRACEIDR 0x200
#define ETMVMIDCVR 0x240

#define CR_POWER_DOWN BIT(0)
#define CR_PROGRAMMING BIT(10)
#define CR_RETURN_STACK BIT(29)
#define SR_PROGRAMMING BIT(1)
#define SR_STARTED BIT(2)
#define TECR1_EXCLUDE BIT(24)
#define TECR1_START_STOP BIT(25)
#define ACTR_DATA BIT(2)
#define ACTR_CONTEXT_ID (3 << 8)

#define NR_ADDRESS_COMPARATORS 8
#define NR_COUNTERS 2
#define NR_SEQUENCER_STATES 3

/* The top three bits of a resource are its type, and the low four its index. */
#define RESOURCE_ADDRESS 0x00
#define RESOURCE_RANGE 0x10
#define RESOURCE_COUNTER 0x40
#define RESOURCE_SEQUENCER 0x50
#define RESOURCE_CONTEXT_ID 0x58
#define RESOURCE_VMID 0x5b
#define RESOURCE_STARTED 0x5f
#define RESOURCE_NON_SECURE 0x6d
#define RESOURCE_ALWAYS 0x6f
#define EVENT_NEVER 0x406f

static bool context_id_matches(const struct cs_source *source)
{
	return !((source->context.context_id ^ REG(ETMCIDCVR)) & ~REG(ETMCIDCMR));
}

static bool applies_in_this_mode(const struct cs_source *source, unsigned int n)
{
	uint32_t type = REG(ETMACTR(n));
	/* Each security state has two bits: all modes, none, all but User, or only User. */
	unsigned int shift = source->context.secure ? 10 : 11;
	bool low = type & BIT(shift), high = type & BIT(shift + 2);

	return high ? low == !source->context.el : !low;
}

static bool comparator_applies(const struct cs_source *source, unsigned int n)
{
	uint32_t type = REG(ETMACTR(n));

	return !(type & ACTR_DATA) && (!(type & ACTR_CONTEXT_ID) || context_id_matches(source)) &&
	       applies_in_this_mode(source, n);
}

static bool at_any_address(const struct cs_source *source, uint32_t chosen, uint32_t pc)
{
	for (chosen &= BIT(NR_ADDRESS_COMPARATORS) - 1; chosen; chosen &= chosen - 1) {
		unsigned int n = ctz32(chosen);

		if (pc == (REG(ETMACVR(n)) & ~1U) && comparator_applies(source, n))
			return true;
	}
	return false;
}

/* Unlike ETMv4's, a range leaves out its end. */
static bool in_any_range(const struct cs_source *source, uint32_t chosen, uint32_t pc)
{
	for (chosen &= BIT(NR_ADDRESS_COMPARATORS / 2) - 1; chosen; chosen &= chosen - 1) {
		unsigned int n = 2 * ctz32(chosen);

		if (pc >= (REG(ETMACVR(n)) & ~1U) && pc < REG(ETMACVR(n + 1)) &&
		    comparator_applies(source, n))
			return true;
	}
	return false;
}

static bool resource(const struct cs_source *source, unsigned int number, uint32_t pc)
{
	unsigned int index = number & 0xf;

	switch (number) {
	case RESOURCE_ADDRESS ... RESOURCE_ADDRESS + NR_ADDRESS_COMPARATORS - 1:
		return at_any_address(source, BIT(index), pc);
	case RESOURCE_RANGE ... RESOURCE_RANGE + NR_ADDRESS_COMPARATORS / 2 - 1:
		return in_any_range(source, BIT(index), pc);
	case RESOURCE_COUNTER ... RESOURCE_COUNTER + NR_COUNTERS - 1:
		return !REG(ETMCNTVR(index));
	case RESOURCE_SEQUENCER ... RESOURCE_SEQUENCER + NR_SEQUENCER_STATES - 1:
		return REG(ETMSQR) == index;
	case RESOURCE_CONTEXT_ID:
		return context_id_matches(source);
	case RESOURCE_VMID:
		return source->context.vmid == REG(ETMVMIDCVR);
	case RESOURCE_STARTED:
		return REG(ETMSR) & SR_STARTED;
	case RESOURCE_NON_SECURE:
		return !source->context.secure;
	default:
		return number == RESOURCE_ALWAYS;
	}
}

static bool event(const struct cs_source *source, unsigned int offset, uint32_t pc)
{
	/* Truth tables by 2B + A: A, !A, A & B, !A & B, !A & !B, A | B, !A | B, !A | !B. */
	static const uint8_t functions[] = { 0xa, 0x5, 0x8, 0x4, 0x1, 0xe, 0xd, 0x7 };
	uint32_t field = REG(offset);
	bool a, b;

	if (field == RESOURCE_ALWAYS || field == EVENT_NEVER)
		return field == RESOURCE_ALWAYS;
	a = resource(source, extract32(field, 0, 7), pc);
	b = resource(source, extract32(field, 7, 7), pc);
	return functions[extract32(field, 14, 3)] & BIT(2 * b + a);
}

static uint32_t next_sequencer_state(const struct cs_source *source, uint32_t pc)
{
	static const struct {
		unsigned int up, down;
	} events[NR_SEQUENCER_STATES] = {
		{ ETMSQ12EVR, ETMSQ13EVR },
		{ ETMSQ23EVR, ETMSQ21EVR },
		{ ETMSQ31EVR, ETMSQ32EVR },
	};
	uint32_t state = REG(ETMSQR) % NR_SEQUENCER_STATES;

	/* If both events happen, it stays. */
	return (state + NR_SEQUENCER_STATES + event(source, events[state].up, pc) -
		event(source, events[state].down, pc)) %
	       NR_SEQUENCER_STATES;
}

static void advance(struct cs_source *source, uint32_t pc)
{
	uint32_t state = next_sequencer_state(source, pc), counts[NR_COUNTERS];

	for (int n = 0; n < NR_COUNTERS; n++) {
		counts[n] = REG(ETMCNTVR(n));
		if (event(source, ETMCNTRLDEVR(n), pc))
			counts[n] = REG(ETMCNTRLDVR(n)) & 0xffff;
		else if (counts[n] && event(source, ETMCNTENR(n), pc))
			counts[n]--;
	}
	source->timestamp_event |= event(source, ETMTSEVR, pc);
	REG(ETMSQR) = state;
	for (int n = 0; n < NR_COUNTERS; n++)
		REG(ETMCNTVR(n)) = counts[n];
	if (at_any_address(source, REG(ETMTSSCR) >> 16, pc))
		REG(ETMSR) &= ~SR_STARTED;
}

static bool selects(struct cs_source *source, uint64_t pc, bool runs)
{
	uint32_t control = REG(ETMTECR1);
	bool listed =
		in_any_range(source, control, pc) || at_any_address(source, REG(ETMTECR2), pc);
	bool selected;

	if (runs && at_any_address(source, REG(ETMTSSCR), pc))
		REG(ETMSR) |= SR_STARTED;
	selected = listed != !!(control & TECR1_EXCLUDE) &&
		   (!(control & TECR1_START_STOP) || REG(ETMSR) & SR_STARTED) &&
		   event(source, ETMTEEVR, pc);
	if (runs)
		advance(source, pc);
	return selected;
}

static bool ignores_level(const struct cs_source *source)
{
	if (REG(ETMTECR1) & TECR1_EXCLUDE || REG(ETMTECR2) || REG(ETMTSSCR))
		return false;
	for (int n = 0; n < NR_ADDRESS_COMPARATORS / 2; n++)
		if (REG(ETMTECR1) & BIT(n) && applies_in_this_mode(source, 2 * n))
			return false;
	for (int n = 0; n < NR_COUNTERS; n++)
		if (REG(ETMCNTENR(n)) != EVENT_NEVER || REG(ETMCNTRLDEVR(n)) != EVENT_NEVER)
			return false;
	for (unsigned int offset = ETMSQ12EVR; offset <= ETMSQ13EVR; offset += 4)
		if (REG(offset) != EVENT_NEVER)
			return false;
	return true;
}

static bool is_ptm(const struct cs_source *source)
{
	return source->unit.protocol == GEN_PTM;
}

static bool is_enabled(const struct cs_source *source)
{
	return !(REG(ETMCR) & (CR_POWER_DOWN | CR_PROGRAMMING));
}

static uint32_t read_register(struct cs_source *source, unsigned int offset)
{
	if (offset == ETMSR)
		return REG(offset) | (source->enabled ? 0 : SR_PROGRAMMING);
	return REG(offset);
}

static void write_register(struct cs_source *source, unsigned int offset, uint32_t value)
{
	if (offset == ETMCCR || offset == ETMSCR || offset == ETMIDR || offset == ETMCCER)
		return;
	if (offset == ETMCR)
		REG(offset) = is_ptm(source) ? value : value & ~CR_RETURN_STACK;
	else if (REG(ETMCR) & CR_POWER_DOWN)
		cs_component__complain(&source->component, "write of 0x%03x while powered down",
				       offset);
	else if (source->enabled)
		cs_component__complain(&source->component, "write of 0x%03x while tracing", offset);
	else
		REG(offset) = offset == ETMSR ? value & SR_STARTED : value;
}

static void configure(struct cs_source *source, struct gen_flow_options *options)
{
	source->unit.trace_id = REG(ETMTRACEIDR) & 0x7f;
	source->unit.etmcr = REG(ETMCR);
	source->unit.etmccer = REG(ETMCCER);
	source->unit.etmidr = REG(ETMIDR);
	options->sync_period = REG(ETMSYNCFR) & 0xfff;
}

/* The values are those of a TC2. */
static void reset(struct cs_source *source)
{
	REG(ETMCR) = CR_POWER_DOWN | CR_PROGRAMMING | (is_ptm(source) ? 0 : 0x60 /* port size */);
	REG(ETMCCR) = is_ptm(source) ? 0x8d294004 : 0x8d014024;
	REG(ETMSCR) = is_ptm(source) ? 0 : 0x0002000c;
	REG(ETMIDR) = is_ptm(source) ? 0x411cf312 : 0x410cf250;
	REG(ETMCCER) = is_ptm(source) ? 0x34c01ac2 : 0x344008f2;
	REG(ETMSYNCFR) = 0x400;
}

static const struct cs_source_ops etmv3_ops = {
	.reset = reset,
	.read = read_register,
	.write = write_register,
	.is_enabled = is_enabled,
	.configure = configure,
	.selects = selects,
	.ignores_level = ignores_level,
};

static const struct cs_component_ops component_ops = CS_SOURCE_COMPONENT_OPS("arm,coresight-etm3x");

static struct cs_source *new_unit(enum gen_protocol protocol, uint32_t part, ARMCPU *cpu,
				  const struct cs_source_options *options)
{
	g_autofree char *name = g_strdup_printf("etm%d", CPU(cpu)->cpu_index);
	struct cs_source *source = g_new0(struct cs_source, 1);

	cs_component__init(&source->component, &component_ops, name, part, 0x13);
	source->unit.protocol = protocol;
	cs_source__init(source, &etmv3_ops, cpu, options);
	return source;
}

struct cs_source *cs_etmv3__new(ARMCPU *cpu, const struct cs_source_options *options)
{
	return new_unit(GEN_ETM3, 0x956, cpu, options);
}

struct cs_source *cs_ptm__new(ARMCPU *cpu, const struct cs_source_options *options)
{
	return new_unit(GEN_PTM, 0x95f, cpu, options);
}
