// SPDX-License-Identifier: GPL-2.0
#include "unit.h"

#define TRCIDR0_QSUPP (3U << 15)
#define TRCIDR0_TSMARK (1U << 23)
#define TRCIDR0_COMMOPT (1U << 29)
#define TRCIDR2_WFXMODE (1U << 31)
/* 32-bit addresses, and neither a context id nor a VMID. */
#define TRCIDR2_M_PROFILE 4U

static const struct {
	enum gen_feature feature;
	uint32_t trcconfigr, etmcr;
} controls[] = {
	{ GEN_TIMESTAMPS, 1U << 11, 1U << 28 },
	{ GEN_CONTEXT_ID, 1U << 6, 3U << 14 },
	{ GEN_VMID, 1U << 7 | 1U << 15, 1U << 30 },
	{ GEN_RETURN_STACK, 1U << 12, 1U << 29 },
	{ GEN_CYCLES, 1U << 4, 1U << 12 },
	{ GEN_BROADCAST, 1U << 3, 1U << 8 },
	{ GEN_Q, 3U << 13, 0 },
};

static void init_etm4(struct gen_unit *unit, unsigned int features)
{
	bool ete = unit->protocol == GEN_ETE;

	unit->trcconfigr |= 1;
	unit->trcidr0 = 0x08000ea1;
	unit->trcidr1 = ete ? 0x4100fff0 : 0x4100f433;
	unit->trcidr2 = features & GEN_M_PROFILE ? TRCIDR2_M_PROFILE : 0x20001088;
	unit->trcauthstatus = 0xcc;
	unit->trcdevarch = ete ? 0x47705a13 : 0x47734a13;
	if (features & GEN_Q)
		unit->trcidr0 |= TRCIDR0_QSUPP;
	if (!(features & GEN_CYCLES_COMMIT))
		unit->trcidr0 |= TRCIDR0_COMMOPT;
	if (features & GEN_WAITS)
		unit->trcidr2 |= TRCIDR2_WFXMODE;
	if (features & GEN_TIME_MARKERS) {
		/* They came with ETE 1.1 and ETMv4.6. */
		unit->trcidr0 |= TRCIDR0_TSMARK;
		unit->trcidr1 = ete ? unit->trcidr1 : 0x4100f463;
		unit->trcdevarch = ete ? 0x47715a13 : 0x47764a13;
	}
}

void gen_unit__init(struct gen_unit *unit, enum gen_protocol protocol, unsigned int features)
{
	*unit = (struct gen_unit){ .protocol = protocol, .trace_id = 0x10 };
	for (size_t i = 0; i < GEN_COUNT(controls); i++) {
		if (!(features & controls[i].feature))
			continue;
		if (gen_unit__is_etm4(unit))
			unit->trcconfigr |= controls[i].trcconfigr;
		else
			unit->etmcr |= controls[i].etmcr;
	}
	if (gen_unit__is_etm4(unit)) {
		init_etm4(unit, features);
		return;
	}
	/* A Cortex-A15's PTM 1.1, or a Cortex-A7's ETMv3.5. */
	unit->etmidr = protocol == GEN_PTM ? 0x411cf312 : 0x410cf250;
	unit->etmccer = protocol == GEN_PTM ? 0x34c01ac2 : 0x344008f2;
}

bool gen_unit__has(const struct gen_unit *unit, enum gen_feature feature)
{
	for (size_t i = 0; i < GEN_COUNT(controls); i++)
		if (controls[i].feature == feature)
			return (unit->trcconfigr & controls[i].trcconfigr) ||
			       (unit->etmcr & controls[i].etmcr);
	if (!gen_unit__is_etm4(unit))
		return false;
	switch (feature) {
	case GEN_CYCLES_COMMIT:
		return !(unit->trcidr0 & TRCIDR0_COMMOPT);
	case GEN_TIME_MARKERS:
		return unit->trcidr0 & TRCIDR0_TSMARK;
	case GEN_WAITS:
		return unit->trcidr2 & TRCIDR2_WFXMODE;
	default:
		return (unit->trcidr2 & 0x3ff) == TRCIDR2_M_PROFILE;
	}
}
