// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Guesses the registers of a trace unit from what it wrote. */
#include <errno.h>

#include "core/util.h"
#include "input/raw_dump.h"

#define ETM4_SAMPLE_SIZE (32 << 10)
#define ETM3_SAMPLE_SIZE (4 << 10) /* OpenCSD is slower */
#define SPECULATION_SAMPLE_SIZE (8 << 10)
#define ETM3_ASYNC_SIZE 6
#define MAX_SPECULATION 255
#define TRACE_INFO_HEADER 0x01

#define CONFIGR_CYCLES BIT(4)
#define CONFIGR_CONTEXT_ID BIT(6)
#define CONFIGR_VMID BIT(7)
#define CONFIGR_TIME BIT(11)
#define CONFIGR_RETURN_STACK BIT(12)
#define IDR0_TIME_MARKERS BIT(23)
#define IDR0_NO_COMMITS_IN_CYCLES BIT(29)
#define IDR2_VMID_BYTES(n) ((n) << 10)
#define IDR2_WAITS BIT(31)
#define IDR2_M_PROFILE 0x4
#define CR_CYCLES BIT(12)
#define CR_CONTEXT_ID_SIZE(field) ((field) << 14)
#define CR_RETURN_STACK BIT(29)
#define CCER_BARRIERS_ARE_WAYPOINTS BIT(24)
#define CCER_64_BIT_TIME BIT(29)
#define IDR_OTHER_BRANCH_ENCODING BIT(20)

#define ETM4_REGISTERS (BIT(ETMF_ETMCR) - 1)

/*
 * Modelled on the Cortex-A7, A15 and A53 and on Arm's ETE model. Packets that
 * a unit sends only if asked to (Q, timestamps, VMIDs) are allowed for, since
 * that does no harm where there are none.
 */
static const u32 common_values[][ETMF_NR_REGISTERS] = {
	[ETMF_PROTOCOL_ETM3] = { [ETMF_ETMCR] = 0x50000000,
				 [ETMF_ETMCCER] = 0x344008f2,
				 [ETMF_ETMIDR] = 0x410cf250 },
	[ETMF_PROTOCOL_PTM] = { [ETMF_ETMCR] = 0x50000000,
				[ETMF_ETMCCER] = 0x34c01ac2,
				[ETMF_ETMIDR] = 0x411cf312 },
	[ETMF_PROTOCOL_ETM4] = { [ETMF_TRCCONFIGR] = 0x1,
				 [ETMF_TRCIDR0] = 0x28018ea1,
				 [ETMF_TRCIDR1] = 0x4100f403,
				 [ETMF_TRCIDR2] = 0x488 },
	[ETMF_PROTOCOL_ETE] = { [ETMF_TRCCONFIGR] = 0x1,
				[ETMF_TRCIDR0] = 0x2801cea1,
				[ETMF_TRCIDR1] = 0x4100fff0,
				[ETMF_TRCIDR2] = 0xc0001088,
				[ETMF_TRCDEVARCH] = 0x47705a13 },
};

/* A departure from the common values: bits to flip. */
struct change {
	enum etmf_register reg;
	u32 bits;
};

#define MAX_CHANGES 5

/* Every combination of a list is tried, those of its first entries first. */
static const struct repertoire {
	struct change in_packets[MAX_CHANGES]; /* these change how bytes parse */
	struct change in_flow[MAX_CHANGES]; /* these show only against the code */
} repertoires[] = {
	[ETMF_PROTOCOL_ETM3] = {
		.in_packets = { { ETMF_ETMCR, CR_CYCLES },
				{ ETMF_ETMIDR, IDR_OTHER_BRANCH_ENCODING },
				{ ETMF_ETMCR, CR_CONTEXT_ID_SIZE(3) },
				{ ETMF_ETMCR, CR_CONTEXT_ID_SIZE(1) },
				{ ETMF_ETMCCER, CCER_64_BIT_TIME } },
	},
	[ETMF_PROTOCOL_PTM] = {
		.in_packets = { { ETMF_ETMCR, CR_CYCLES },
				{ ETMF_ETMCR, CR_CONTEXT_ID_SIZE(3) },
				{ ETMF_ETMCR, CR_CONTEXT_ID_SIZE(1) },
				{ ETMF_ETMCCER, CCER_64_BIT_TIME } },
		.in_flow = { { ETMF_ETMCR, CR_RETURN_STACK },
			     { ETMF_ETMCCER, CCER_BARRIERS_ARE_WAYPOINTS } },
	},
	[ETMF_PROTOCOL_ETM4] = {
		.in_packets = { { ETMF_TRCIDR0, IDR0_NO_COMMITS_IN_CYCLES },
				{ ETMF_TRCIDR2, IDR2_VMID_BYTES(1 ^ 4) },
				{ ETMF_TRCIDR2, IDR2_VMID_BYTES(1 ^ 2) },
				{ ETMF_TRCIDR2, 0x488 ^ IDR2_M_PROFILE } },
		.in_flow = { { ETMF_TRCCONFIGR, CONFIGR_RETURN_STACK },
			     { ETMF_TRCIDR2, IDR2_WAITS } },
	},
	[ETMF_PROTOCOL_ETE] = {
		.in_packets = { { ETMF_TRCIDR0, IDR0_NO_COMMITS_IN_CYCLES } },
		.in_flow = { { ETMF_TRCCONFIGR, CONFIGR_RETURN_STACK },
			     { ETMF_TRCIDR2, IDR2_WAITS } },
	},
};

#define MAX_CANDIDATES (1 + (2 << MAX_CHANGES))

struct search {
	const struct etmf_raw_facts *facts;
	struct etmf_bytes stream; /* from an A-sync on */
	struct etmf_guess candidates[MAX_CANDIDATES];
	size_t nr_candidates;
};

/* What the user gave always stands. */
static void settle(struct etmf_unit *unit, const struct etmf_raw_facts *facts)
{
	for (int reg = 0; reg < ETMF_NR_REGISTERS; reg++)
		if (facts->config->regs_given & BIT(reg))
			unit->regs[reg] = facts->config->regs[reg];
	unit->profile = facts->m_profile ? ETMF_PROFILE_M : ETMF_PROFILE_UNKNOWN;
	etmf_unit__configure(unit, unit->protocol);
}

static struct etmf_unit common_unit(enum etmf_protocol protocol, const struct etmf_raw_facts *facts)
{
	struct etmf_unit unit = { .protocol = protocol };

	memcpy(unit.regs, common_values[protocol], sizeof(unit.regs));
	settle(&unit, facts);
	return unit;
}

/* Returns a bit for each protocol that the user has not ruled out. */
static u32 possible_protocols(const struct etmf_raw_facts *facts)
{
	const u32 newer = BIT(ETMF_PROTOCOL_ETM4) | BIT(ETMF_PROTOCOL_ETE);
	const u32 older = BIT(ETMF_PROTOCOL_ETM3) | BIT(ETMF_PROTOCOL_PTM);
	const struct etmf_input_config *config = facts->config;
	struct etmf_unit unit = {};

	settle(&unit, facts);
	if (unit.protocol)
		return BIT(unit.protocol);
	/* Nobody has to know that their ETMv4 is an ETE. */
	if (config->opts.protocol)
		return config->opts.protocol == ETMF_PROTOCOL_ETM4 ? newer :
								     BIT(config->opts.protocol);
	if (config->regs_given)
		return config->regs_given & ETM4_REGISTERS ? newer : older;
	return newer | older;
}

static unsigned int nr_combinations(const struct change *changes)
{
	unsigned int nr = 0;

	while (nr < MAX_CHANGES && changes[nr].bits)
		nr++;
	return BIT(nr);
}

/* Returns false if the combination has a change to a register that the user gave. */
static bool apply(struct etmf_unit *unit, const struct change *changes, unsigned int combination,
		  const struct etmf_raw_facts *facts)
{
	for (unsigned int i = 0; i < MAX_CHANGES; i++) {
		if (!(combination & BIT(i)))
			continue;
		if (facts->config->regs_given & BIT(changes[i].reg))
			return false;
		unit->regs[changes[i].reg] ^= changes[i].bits;
	}
	settle(unit, facts);
	return true;
}

/* Two changes to one field can make a value that no unit has. */
static bool is_sound(const struct etmf_unit *unit, const struct etmf_raw_facts *facts)
{
	u32 idr2 = unit->regs[ETMF_TRCIDR2];

	return unit->protocol != ETMF_PROTOCOL_ETM4 ||
	       (facts->config->regs_given & BIT(ETMF_TRCIDR2)) || idr2 == IDR2_M_PROFILE ||
	       (bits(idr2, 9, 0) != IDR2_M_PROFILE && unit->vmid_bytes);
}

/* The greatest that fits: too great a depth only delays commits, too small a one makes some up. */
static void guess_speculation(struct etmf_unit *unit, struct etmf_bytes stream)
{
	stream.size = min_u64(stream.size, SPECULATION_SAMPLE_SIZE);
	for (unit->max_speculation = MAX_SPECULATION; unit->max_speculation;
	     unit->max_speculation--)
		if (etmf_speculation_adds_up(unit, stream))
			break;
	unit->regs[ETMF_TRCIDR8] = unit->max_speculation ?: MAX_SPECULATION;
}

static void adopt_evidence(struct etmf_guess *guess, const struct etmf_raw_evidence *evidence,
			   const struct search *search)
{
	struct etmf_unit *unit = &guess->unit;
	u32 *config = &unit->regs[ETMF_TRCCONFIGR];

	*config |= evidence->kinds & BIT(ETMF_PACKET_CYCLES) ? CONFIGR_CYCLES : 0;
	*config |= evidence->kinds & BIT(ETMF_PACKET_TIMESTAMP) ? CONFIGR_TIME : 0;
	*config |= evidence->context_ids ? CONFIGR_CONTEXT_ID : 0;
	*config |= evidence->vmids ? CONFIGR_VMID : 0;
	if (evidence->kinds & BIT(ETMF_PACKET_TIME_MARKER))
		unit->regs[ETMF_TRCIDR0] |= IDR0_TIME_MARKERS;
	if (evidence->speculation && !search->facts->roughly)
		guess_speculation(unit, guess->sound);
	else if (evidence->speculation)
		unit->regs[ETMF_TRCIDR8] = MAX_SPECULATION;
	settle(unit, search->facts);
}

static int add_candidate(struct search *search, const struct etmf_unit *unit)
{
	struct etmf_guess *guess = &search->candidates[search->nr_candidates++];
	struct etmf_raw_evidence evidence;

	guess->unit = *unit;
	if (unit->protocol < ETMF_PROTOCOL_ETM4)
		return etmf_guess__parse_etm3(guess, search->stream);
	etmf_guess__parse_etm4(guess, search->stream, &evidence);
	adopt_evidence(guess, &evidence, search);
	return 0;
}

/* To get a little further into damage or stale memory is chance, and no merit. */
static bool parses_better(const struct etmf_guess *guess, const struct etmf_guess *than)
{
	return guess->parsed > than->parsed + (u64)guess->bad_packets * ETMF_NOISE_RUN;
}

static const struct etmf_guess *best_parse(const struct search *search)
{
	const struct etmf_guess *best = search->candidates;

	for (size_t i = 1; i < search->nr_candidates; i++)
		if (parses_better(&search->candidates[i], best))
			best = &search->candidates[i];
	return best;
}

static bool is_clearly_better(const struct etmf_trial *trial, const struct etmf_trial *best)
{
	if (trial->decoded_bytes > best->decoded_bytes + best->decoded_bytes / 4)
		return true;
	return trial->decoded_bytes >= best->decoded_bytes - best->decoded_bytes / 16 &&
	       trial->faults < best->faults && trial->faults <= best->faults / 2;
}

/* Almost any bytes parse as ETMv3 or PTM, and wrong values show as addresses that lead nowhere. */
static bool is_flawless(const struct etmf_trial *trial, const struct etmf_unit *unit)
{
	return !trial->faults &&
	       (unit->protocol >= ETMF_PROTOCOL_ETM4 || trial->missing * 16 < trial->decoded_bytes);
}

/* The state of a search through trial decodes. */
struct contest {
	struct etmf_guess winner;
	struct etmf_trial record;
	bool begun, over;
};

static int enter_contest(struct contest *contest, const struct etmf_guess *candidate,
			 const struct search *search)
{
	const struct change *changes = repertoires[candidate->unit.protocol].in_flow;

	for (unsigned int i = 0; !contest->over && i < nr_combinations(changes); i++) {
		struct etmf_guess guess = *candidate;
		struct etmf_trial trial;
		int err;

		if (!apply(&guess.unit, changes, i, search->facts))
			continue;
		err = etmf_trial__run(&trial, &guess.unit, search->stream, search->facts->locator);
		if (err)
			return err;
		if (!contest->begun || is_clearly_better(&trial, &contest->record))
			*contest = (struct contest){ guess, trial, true,
						     is_flawless(&trial, &guess.unit) };
	}
	return 0;
}

/* Candidates with no bad packet enter at once, so that the search mostly ends at the first. */
static int try_unit(struct search *search, struct contest *contest, const struct etmf_unit *unit)
{
	const struct etmf_guess *guess = &search->candidates[search->nr_candidates];
	int err = add_candidate(search, unit);

	if (err || guess->bad_packets)
		return err;
	if (search->facts->locator)
		return enter_contest(contest, guess, search);
	*contest = (struct contest){ .winner = *guess, .begun = true, .over = true };
	return 0;
}

/* @protocols are the two that share a form of A-sync, or one of them. */
static int search_family(struct etmf_guess *guess, struct search *search, u32 protocols,
			 const struct etmf_unit *hint)
{
	struct contest contest = {};
	const struct etmf_guess *best;
	int err = 0;

	if (hint && (protocols & BIT(hint->protocol)))
		err = try_unit(search, &contest, hint);
	for (unsigned int i = 0; i < BIT(MAX_CHANGES); i++) {
		for (u32 left = protocols; left && !err && !contest.over; left &= left - 1) {
			enum etmf_protocol protocol = __builtin_ctz(left);
			const struct change *changes = repertoires[protocol].in_packets;
			struct etmf_unit unit = common_unit(protocol, search->facts);

			if (i < nr_combinations(changes) &&
			    apply(&unit, changes, i, search->facts) &&
			    is_sound(&unit, search->facts))
				err = try_unit(search, &contest, &unit);
		}
	}

	/* A damaged sample has bad packets under any values. */
	best = best_parse(search);
	search->stream = best->sound;
	for (size_t i = 0; best->bad_packets && search->facts->locator && i < search->nr_candidates;
	     i++)
		if (!err && !parses_better(best, &search->candidates[i]))
			err = enter_contest(&contest, &search->candidates[i], search);
	*guess = contest.begun ? contest.winner : *best;
	return err;
}

/* The longer A-sync ends in the shorter, but only the longer is followed by a Trace Info. */
static bool is_etm4(struct etmf_bytes stream)
{
	size_t at = 0;

	while ((at += etmf_find_async(stream.data + at, stream.size - at)) < stream.size) {
		at += ETMF_ASYNC_SIZE;
		/* Events may come between the two. */
		while (at < stream.size && stream.data[at] > 0x70 && stream.data[at] <= 0x7f)
			at++;
		if (at == stream.size || stream.data[at] == TRACE_INFO_HEADER)
			return true;
	}
	return false;
}

/* In frames that are read wrongly, ETMv4's A-sync and Trace Info leave a likeness of the shorter. */
static bool is_etm3(struct etmf_bytes stream)
{
	size_t at;

	while ((at = etmf_find_etm3_async(stream)) < stream.size) {
		stream = etmf_bytes__from(stream, at + ETM3_ASYNC_SIZE);
		if (!stream.size || stream.data[0] > TRACE_INFO_HEADER)
			return true;
	}
	return false;
}

int etmf_guess__make(struct etmf_guess *guess, struct etmf_bytes stream,
		     const struct etmf_raw_facts *facts, const struct etmf_unit *hint)
{
	u32 protocols = possible_protocols(facts),
	    older = protocols & (BIT(ETMF_PROTOCOL_ETM4) - 1);
	size_t at = etmf_find_etm3_async(stream), limit = ETM3_SAMPLE_SIZE;
	struct search search;

	guess->sampled = 0;
	if (at == stream.size)
		return 0;
	if (!older || (protocols != older && (is_etm4(stream) || !is_etm3(stream)))) {
		at = etmf_find_async(stream.data, stream.size);
		limit = ETM4_SAMPLE_SIZE;
		protocols &= ~older;
	} else {
		protocols = older;
	}
	if (at == stream.size)
		return 0;
	if (facts->roughly)
		limit /= 4;
	search.facts = facts;
	search.stream = (struct etmf_bytes){ stream.data + at, min_u64(stream.size - at, limit) };
	search.nr_candidates = 0;
	return search_family(guess, &search, protocols, hint);
}

void etmf_guess__assume(struct etmf_guess *guess, const struct etmf_raw_facts *facts)
{
	u32 protocols = possible_protocols(facts);

	*guess = (struct etmf_guess){
		.unit = common_unit(protocols & BIT(ETMF_PROTOCOL_ETM4) ? ETMF_PROTOCOL_ETM4 :
									  __builtin_ctz(protocols),
				    facts),
	};
}
