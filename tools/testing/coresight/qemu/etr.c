// SPDX-License-Identifier: GPL-2.0
/* The Embedded Trace Router: a ring in system memory, flat or made of scattered pages. */
#include "devices.h"
#include "sink.h"

#include "exec/address-spaces.h"

#define TMC_RRPHI 0x038
#define TMC_RWPHI 0x03c
#define TMC_AXICTL 0x110
#define TMC_DBALO 0x118
#define TMC_DBAHI 0x11c

#define STS_MEMORY_ERROR BIT(5)
#define AXICTL_SCATTER_GATHER BIT(7)
#define DEVID_ETR (1 << 6)
#define AUTHSTATUS_NON_SECURE_INVASIVE 3

#define SG_PAGE_SIZE 4096
#define SG_ENTRY_SIZE 4

enum entry_type {
	ENTRY_RESERVED,
	ENTRY_LAST,
	ENTRY_NORMAL,
	ENTRY_LINK,
};

struct etr {
	struct cs_sink sink;
	/* A flat buffer is one piece, and is the last. */
	hwaddr first, write, end_of_piece, next_entry;
	bool in_last_piece;
	bool memory_error;
};

static struct etr *etr_of(struct cs_component *component)
{
	return container_of(component, struct etr, sink.component);
}

static void fail(struct etr *etr, const char *what, hwaddr address)
{
	cs_component__complain(&etr->sink.component, "bad %s at 0x%" HWADDR_PRIx, what, address);
	etr->memory_error = true;
}

/* Returns its type. What cannot be read counts as reserved. */
static enum entry_type read_entry(hwaddr entry_address, hwaddr *page)
{
	MemTxResult result;
	uint32_t entry = address_space_ldl_le(&address_space_memory, entry_address,
					      MEMTXATTRS_UNSPECIFIED, &result);

	*page = (hwaddr)(entry >> 4) * SG_PAGE_SIZE;
	return result == MEMTX_OK ? entry & 3 : ENTRY_RESERVED;
}

static void next_page(struct etr *etr)
{
	hwaddr page;
	enum entry_type type = read_entry(etr->next_entry, &page);

	if (type == ENTRY_LINK) {
		etr->next_entry = page;
		type = read_entry(etr->next_entry, &page);
	}
	if (type != ENTRY_NORMAL && type != ENTRY_LAST) {
		fail(etr, "table entry", etr->next_entry);
		return;
	}
	etr->write = page;
	etr->end_of_piece = page + SG_PAGE_SIZE;
	etr->in_last_piece = type == ENTRY_LAST;
	etr->next_entry += SG_ENTRY_SIZE;
}

static void rewind_buffer(struct etr *etr)
{
	const struct cs_component *component = &etr->sink.component;
	hwaddr base = cs_component__pair(component, TMC_DBALO);

	if (CS_REG(component, TMC_AXICTL) & AXICTL_SCATTER_GATHER) {
		etr->next_entry = base;
		next_page(etr);
	} else {
		etr->write = base;
		etr->end_of_piece = base + 4 * (hwaddr)CS_REG(component, SINK_RSZ);
		etr->in_last_piece = true;
	}
	etr->first = etr->write;
}

static void start(struct cs_sink *sink)
{
	struct etr *etr = etr_of(&sink->component);
	uint32_t mode = CS_REG(&sink->component, TMC_MODE);

	if (mode != TMC_MODE_CIRCULAR)
		cs_component__complain(&sink->component, "mode %u is not modelled", mode);
	etr->memory_error = false;
	rewind_buffer(etr);
}

static void store(struct cs_sink *sink, const uint8_t *frame)
{
	struct etr *etr = etr_of(&sink->component);

	if (etr->memory_error)
		return;
	if (address_space_write(&address_space_memory, etr->write, MEMTXATTRS_UNSPECIFIED, frame,
				GEN_FRAME_SIZE) != MEMTX_OK) {
		fail(etr, "buffer", etr->write);
		return;
	}
	etr->write += GEN_FRAME_SIZE;
	if (etr->write < etr->end_of_piece)
		return;
	if (etr->in_last_piece) {
		sink->full = true;
		rewind_buffer(etr);
	} else {
		next_page(etr);
	}
}

static uint32_t etr_read(struct cs_component *component, unsigned int offset)
{
	struct etr *etr = etr_of(component);
	hwaddr oldest = etr->sink.full ? etr->write : etr->first;

	switch (offset) {
	case SINK_STS:
		return cs_sink__tmc_status(&etr->sink, !etr->sink.full && etr->write == oldest) |
		       (etr->memory_error ? STS_MEMORY_ERROR : 0);
	case SINK_RRD:
		cs_component__complain(component, "reading through RRD is not modelled");
		return TMC_NO_DATA;
	case SINK_RRP:
		return oldest;
	case TMC_RRPHI:
		return oldest >> 32;
	case SINK_RWP:
		return etr->write;
	case TMC_RWPHI:
		return etr->write >> 32;
	default:
		return cs_sink__read(component, offset);
	}
}

static void etr_write(struct cs_component *component, unsigned int offset, uint32_t value)
{
	switch (offset) {
	case SINK_RSZ:
	case TMC_MODE:
	case TMC_AXICTL:
	case TMC_DBALO:
	case TMC_DBAHI:
		if (cs_sink__may_program(cs_sink__of(component), offset))
			CS_REG(component, offset) = value;
		break;
	default:
		cs_sink__write(component, offset, value);
	}
}

static const struct cs_component_ops etr_ops = {
	.compatible = "arm,coresight-tmc",
	.read = etr_read,
	.write = etr_write,
	.receive = cs_sink__receive,
};

struct cs_component *cs_etr__new(void)
{
	struct etr *etr = g_new0(struct etr, 1);
	struct cs_component *component = &etr->sink.component;

	cs_component__init(component, &etr_ops, "etr", TMC_PART, 0x21);
	etr->sink.start = start;
	etr->sink.store = store;
	CS_REG(component, CS_DEVID) = TMC_DEVID_64_BIT_MEMORY | DEVID_ETR;
	CS_REG(component, CS_AUTHSTATUS) = AUTHSTATUS_NON_SECURE_INVASIVE;
	return component;
}
