// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "etm4.h"

#define NO_MATCH 3

/* The headers of one family of address packets, for A64 and A32. T32's are one more. */
struct address_headers {
	uint8_t match, brief, long32, long64;
};

static const struct address_headers target_headers = { 0x90, 0x95, 0x9a, 0x9d };
static const struct address_headers context_headers = { 0, 0, 0x82, 0x85 };
static const struct address_headers source_headers = { 0xb0, 0xb4, 0xb6, 0xb8 };
static const struct address_headers q_headers = { 0xa0, 0xa5, 0xaa, 0 };

static void put(struct gen_etm4 *etm, uint8_t byte)
{
	gen_bytes__byte(etm->out, byte);
}

void gen_etm4__header(struct gen_etm4 *etm, enum gen_etm4_header header)
{
	put(etm, header);
}

void gen_etm4__async(struct gen_etm4 *etm)
{
	gen_bytes__extend(etm->out, 11);
	put(etm, 0x80);
}

void gen_etm4__discard(struct gen_etm4 *etm)
{
	put(etm, 0);
	put(etm, 0x03);
}

void gen_etm4__overflow(struct gen_etm4 *etm)
{
	put(etm, 0);
	put(etm, 0x05);
}

void gen_etm4__trace_info(struct gen_etm4 *etm, const struct gen_trace_info *info)
{
	put(etm, 0x01);
	put(etm, 0x01 | (info->speculation ? 0x04 : 0) | (info->cycle_threshold ? 0x08 : 0));
	put(etm, gen_unit__has(etm->unit, GEN_CYCLES) | info->in_transaction << 6);
	if (info->speculation)
		gen_bytes__varint(etm->out, info->speculation);
	if (info->cycle_threshold)
		gen_bytes__varint(etm->out, info->cycle_threshold);

	memset(etm->addresses, 0, sizeof(etm->addresses));
	etm->timestamp = 0;
	etm->cycle_threshold = info->cycle_threshold;
	etm->in_aarch64 = false;
}

unsigned int gen_etm4__atoms(struct gen_etm4 *etm, uint32_t atoms, unsigned int count)
{
	static const struct {
		uint8_t count, atoms, header;
	} patterns[] = {
		{ 5, 0x1e, 0xf5 }, { 5, 0x00, 0xd5 }, { 5, 0x0a, 0xd6 }, { 5, 0x15, 0xd7 },
		{ 4, 0x0e, 0xdc }, { 4, 0x00, 0xdd }, { 4, 0x0a, 0xde }, { 4, 0x05, 0xdf },
	};
	unsigned int leading = 0;

	/* Format 6 is 3 to 23 E atoms, and one more of either kind. */
	while (leading < 23 && leading + 1 < count && (atoms >> leading & 1))
		leading++;
	if (leading >= 3) {
		put(etm, (atoms >> leading & 1 ? 0xc0 : 0xe0) | (leading - 3));
		return leading + 1;
	}
	for (size_t i = 0; i < GEN_COUNT(patterns); i++) {
		unsigned int size = patterns[i].count;

		if (size <= count && (atoms & ((1U << size) - 1)) == patterns[i].atoms) {
			put(etm, patterns[i].header);
			return size;
		}
	}
	if (count >= 3) {
		put(etm, 0xf8 | (atoms & 7));
		return 3;
	}
	put(etm, count == 2 ? 0xd8 | (atoms & 3) : 0xf6 | (atoms & 1));
	return count;
}

static unsigned int find_match(const struct gen_etm4 *etm, uint64_t address)
{
	unsigned int index = 0;

	while (index < NO_MATCH && etm->addresses[index] != address)
		index++;
	return index;
}

static unsigned int alignment_bits(uint64_t address)
{
	return address & 1 ? 1 : 2;
}

bool gen_etm4__fits(const struct gen_etm4 *etm, uint64_t address, enum gen_form form)
{
	uint64_t changed = address ^ etm->addresses[0];

	switch (form) {
	case GEN_FORM_MATCH:
		return find_match(etm, address) != NO_MATCH;
	case GEN_FORM_SHORT1:
		return !(changed >> (7 + alignment_bits(address)));
	case GEN_FORM_SHORT2:
		return !(changed >> (15 + alignment_bits(address)));
	case GEN_FORM_LONG32:
		/* Outside AArch64, decoders differ on whether the top half is kept. */
		return !(changed >> 32) && (etm->in_aarch64 || !(address >> 32));
	default:
		return true;
	}
}

static uint8_t header_of(const struct address_headers *headers, enum gen_form form)
{
	switch (form) {
	case GEN_FORM_MATCH:
		return headers->match;
	case GEN_FORM_LONG32:
		return headers->long32;
	case GEN_FORM_LONG64:
		return headers->long64;
	default:
		return headers->brief;
	}
}

static void put_address_bits(struct gen_etm4 *etm, uint64_t address, enum gen_form form)
{
	uint64_t value = address >> alignment_bits(address);

	put(etm, (value & 0x7f) | (form == GEN_FORM_SHORT2 ? 0x80 : 0));
	if (form == GEN_FORM_SHORT1)
		return;
	if (form == GEN_FORM_SHORT2) {
		put(etm, value >> 7);
		return;
	}
	put(etm, (value >> 7) & (address & 1 ? 0xff : 0x7f));
	gen_bytes__number(etm->out, address >> 16, form == GEN_FORM_LONG32 ? 2 : 6);
}

static bool put_address(struct gen_etm4 *etm, const struct address_headers *headers,
			uint64_t address, enum gen_form form)
{
	if (form == GEN_FORM_BEST) {
		for (form = GEN_FORM_MATCH; form < GEN_FORM_LONG64; form++)
			if (header_of(headers, form) && gen_etm4__fits(etm, address, form))
				break;
	}
	if (!header_of(headers, form) || !gen_etm4__fits(etm, address, form))
		return false;

	if (form == GEN_FORM_MATCH) {
		put(etm, headers->match + find_match(etm, address));
	} else {
		put(etm, header_of(headers, form) + (address & 1));
		put_address_bits(etm, address, form);
	}
	etm->addresses[2] = etm->addresses[1];
	etm->addresses[1] = etm->addresses[0];
	etm->addresses[0] = address;
	return true;
}

bool gen_etm4__address(struct gen_etm4 *etm, uint64_t address, enum gen_form form)
{
	return put_address(etm, &target_headers, address, form);
}

bool gen_etm4__source_address(struct gen_etm4 *etm, uint64_t address, enum gen_form form)
{
	return put_address(etm, &source_headers, address, form);
}

static void put_context(struct gen_etm4 *etm, const struct gen_context *context, unsigned int with)
{
	put(etm, with | !context->secure << 5 | !context->aarch32 << 4 | (context->el & 3));
	if (with & GEN_WITH_VMID)
		gen_bytes__number(etm->out, context->vmid, etm->unit->trcidr2 >> 10 & 7);
	if (with & GEN_WITH_CONTEXT_ID)
		gen_bytes__number(etm->out, context->context_id, etm->unit->trcidr2 >> 5 & 7);
	etm->in_aarch64 = !context->aarch32;
}

void gen_etm4__context(struct gen_etm4 *etm, const struct gen_context *context, unsigned int with)
{
	put(etm, 0x81);
	put_context(etm, context, with);
}

bool gen_etm4__address_context(struct gen_etm4 *etm, uint64_t address, enum gen_form form,
			       const struct gen_context *context, unsigned int with)
{
	if (!put_address(etm, &context_headers, address, form))
		return false;
	put_context(etm, context, with);
	return true;
}

void gen_etm4__exception(struct gen_etm4 *etm, unsigned int number, bool at_target)
{
	bool wide = number > 0x1f;

	put(etm, 0x06);
	put(etm, wide << 7 | (number & 0x1f) << 1 | (at_target ? 0x40 : 0x01));
	if (wide)
		put(etm, number >> 5 & 0x1f);
}

void gen_etm4__exception_nowhere(struct gen_etm4 *etm, unsigned int number)
{
	gen_etm4__exception(etm, number, false);
	put(etm, GEN_ETM4_IGNORE);
	/* It counts as the address 0. */
	etm->addresses[2] = etm->addresses[1];
	etm->addresses[1] = etm->addresses[0];
	etm->addresses[0] = 0;
}

bool gen_etm4__q(struct gen_etm4 *etm, uint32_t instructions, uint64_t address, enum gen_form form)
{
	if (!put_address(etm, &q_headers, address, form))
		return false;
	gen_bytes__varint(etm->out, instructions);
	return true;
}

void gen_etm4__q_alone(struct gen_etm4 *etm, int64_t instructions)
{
	put(etm, instructions < 0 ? 0xaf : 0xac);
	if (instructions >= 0)
		gen_bytes__varint(etm->out, instructions);
}

void gen_etm4__timestamp(struct gen_etm4 *etm, uint64_t timestamp, int64_t cycles, bool whole)
{
	put(etm, cycles < 0 ? 0x02 : 0x03);
	gen_bytes__timestamp(etm->out, timestamp, whole ? UINT64_MAX : timestamp ^ etm->timestamp);
	if (cycles >= 0)
		gen_bytes__varint(etm->out, cycles);
	etm->timestamp = timestamp;
}

static bool put_cycles_format3(struct gen_etm4 *etm, uint32_t excess, uint32_t commit)
{
	if (!gen_unit__has(etm->unit, GEN_CYCLES_COMMIT))
		commit = 1;
	if (excess > 3 || commit < 1 || commit > 4)
		return false;
	put(etm, 0x10 | (commit - 1) << 2 | excess);
	return true;
}

static bool put_cycles_format2(struct gen_etm4 *etm, uint32_t excess, uint32_t commit)
{
	/* The commit is counted from 1, or from 15 below the greatest depth. */
	bool from_depth = commit > 16;
	uint32_t field = from_depth ? commit + 15 - etm->unit->trcidr8 : commit - 1;

	if (!gen_unit__has(etm->unit, GEN_CYCLES_COMMIT)) {
		from_depth = true;
		field = 15;
	}
	if (excess > 15 || field > 15)
		return false;
	put(etm, 0x0c | from_depth);
	put(etm, field << 4 | excess);
	return true;
}

bool gen_etm4__cycles(struct gen_etm4 *etm, int64_t cycles, uint32_t commit, unsigned int format)
{
	bool commits = gen_unit__has(etm->unit, GEN_CYCLES_COMMIT), known = cycles >= 0;
	uint32_t excess = cycles - etm->cycle_threshold;

	if ((commit && !commits) || (known && (cycles < etm->cycle_threshold || excess >> 20)))
		return false;
	if (known && (!format || format == 3) && put_cycles_format3(etm, excess, commit))
		return true;
	if (known && (!format || format == 2) && put_cycles_format2(etm, excess, commit))
		return true;
	if (format > 1)
		return false;
	put(etm, known ? 0x0e : 0x0f);
	if (commits)
		gen_bytes__varint(etm->out, commit);
	if (known)
		gen_bytes__varint(etm->out, excess);
	return true;
}

void gen_etm4__commit(struct gen_etm4 *etm, uint32_t elements)
{
	put(etm, 0x2d);
	gen_bytes__varint(etm->out, elements);
}

void gen_etm4__cancel(struct gen_etm4 *etm, uint32_t elements, bool mispredict)
{
	put(etm, 0x2e | mispredict);
	gen_bytes__varint(etm->out, elements);
}

bool gen_etm4__mispredict(struct gen_etm4 *etm, uint32_t atoms, unsigned int count, uint32_t cancel)
{
	enum {
		NONE,
		E,
		EE,
		N
	} field;

	if (!count)
		field = NONE;
	else if (count == 1)
		field = atoms & 1 ? E : N;
	else if (count == 2 && (atoms & 3) == 3)
		field = EE;
	else
		return false;

	if (cancel <= 1)
		put(etm, 0x30 | cancel << 2 | field);
	else if (cancel <= 5 && field <= E)
		put(etm, 0x38 | (cancel - 2) << 1 | field);
	else
		return false;
	return true;
}

void gen_etm4__instrumentation(struct gen_etm4 *etm, unsigned int el, uint64_t payload)
{
	put(etm, 0x09);
	put(etm, el);
	gen_bytes__number(etm->out, payload, 8);
}
