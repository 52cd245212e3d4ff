/* SPDX-License-Identifier: GPL-2.0 */
/* The trace unit that generated trace claims to come from. */
#ifndef GEN_UNIT_H
#define GEN_UNIT_H

#include "bytes.h"

enum gen_protocol {
	GEN_ETM3,
	GEN_PTM,
	GEN_ETM4,
	GEN_ETE,
};

enum gen_feature {
	GEN_TIMESTAMPS = 1 << 0,
	GEN_CONTEXT_ID = 1 << 1,
	GEN_VMID = 1 << 2,
	GEN_RETURN_STACK = 1 << 3,
	GEN_CYCLES = 1 << 4,
	GEN_BROADCAST = 1 << 5,
	/* The rest are for ETMv4 and ETE only. */
	GEN_Q = 1 << 6,
	GEN_CYCLES_COMMIT = 1 << 7, /* cycle count packets carry commits */
	GEN_TIME_MARKERS = 1 << 8,
	GEN_WAITS = 1 << 9, /* WFI and WFE get an atom */
	GEN_M_PROFILE = 1 << 10,
};

struct gen_unit {
	enum gen_protocol protocol;
	uint32_t trace_id;
	uint32_t trcconfigr, trcidr0, trcidr1, trcidr2, trcidr8, trcauthstatus, trcdevarch;
	uint32_t etmcr, etmccer, etmidr;
};

struct gen_context {
	uint32_t context_id;
	uint32_t vmid;
	uint8_t el;
	bool aarch32;
	bool secure;
};

/* Sets the registers of a typical unit that has @features. Change any of them afterwards. */
void gen_unit__init(struct gen_unit *unit, enum gen_protocol protocol, unsigned int features);
/* Reads the registers. */
bool gen_unit__has(const struct gen_unit *unit, enum gen_feature feature);

static inline bool gen_unit__is_etm4(const struct gen_unit *unit)
{
	return unit->protocol == GEN_ETM4 || unit->protocol == GEN_ETE;
}

#endif /* GEN_UNIT_H */
