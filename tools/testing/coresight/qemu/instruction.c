// SPDX-License-Identifier: GPL-2.0
#include "instruction.h"

#define CONDITIONAL (CS_DIRECT | CS_MAY_FALL_THROUGH)
#define CALL (CS_DIRECT | CS_LINK)
#define INDIRECT_CALL (CS_INDIRECT | CS_LINK)
#define ERET (CS_INDIRECT | CS_EXCEPTION_RETURN)

#define ALWAYS 0xe
#define UNCONDITIONAL_SPACE 0xf

/* The first pattern that fits wins, and the last of each table fits everything. */
struct pattern {
	uint32_t mask, value;
	unsigned int flags;
};

static const struct pattern a64[] = {
	{ 0x10000000, 0x00000000, 0 }, /* these two cover all but the branch and system group */
	{ 0x08000000, 0x08000000, 0 },
	{ 0xff000000, 0x54000000, CONDITIONAL }, /* B.cond */
	{ 0x7c000000, 0x34000000, CONDITIONAL }, /* CBZ, CBNZ, TBZ, TBNZ */
	{ 0xfc000000, 0x14000000, CS_DIRECT },
	{ 0xfc000000, 0x94000000, CALL },
	{ 0xffff0000, 0xd69f0000, ERET },
	{ 0xfeff0000, 0xd63f0000, INDIRECT_CALL },
	{ 0xfe000000, 0xd6000000, CS_INDIRECT }, /* BR, RET */
	{ 0xfffff0ff, 0xd50330df, CS_ISB },
	{ 0xffffffdf, 0xd503205f, CS_WAIT },
	{ 0 },
};

static const struct pattern a32[] = {
	{ 0x0f000000, 0x0a000000, CS_DIRECT },
	{ 0x0f000000, 0x0b000000, CALL },
	{ 0x0ffffff0, 0x012fff10, CS_INDIRECT }, /* BX */
	{ 0x0ffffff0, 0x012fff20, CS_INDIRECT }, /* BXJ */
	{ 0x0ffffff0, 0x012fff30, INDIRECT_CALL },
	{ 0x0fffffff, 0x0160006e, ERET },
	{ 0x0ffffffe, 0x0320f002, CS_WAIT },
	{ 0x0fff0fff, 0x0e070f95, CS_ISB }, /* by CP15 */
	{ 0x0e508000, 0x08508000, ERET }, /* LDM {..., pc}^ */
	{ 0x0e108000, 0x08108000, CS_INDIRECT }, /* LDM {..., pc} */
	{ 0x0e50f000, 0x0410f000, CS_INDIRECT }, /* LDR pc, immediate */
	{ 0x0e50f010, 0x0610f000, CS_INDIRECT }, /* LDR pc, register */
	{ 0x0d800000, 0x01000000, 0 }, /* comparisons, MSR and hints have no destination */
	{ 0x0e000090, 0x00000090, 0 }, /* multiplies, and the other loads and stores */
	{ 0x0c10f000, 0x0010f000, ERET }, /* SUBS pc and the like */
	{ 0x0c00f000, 0x0000f000, CS_INDIRECT }, /* other arithmetic into pc */
	{ 0 },
};

static const struct pattern a32_unconditional[] = {
	{ 0xfe000000, 0xfa000000, CALL },
	{ 0xfe50ffff, 0xf8100a00, ERET }, /* RFE */
	{ 0xfffffff0, 0xf57ff060, CS_ISB },
	{ 0 },
};

static const struct pattern t32_narrow[] = {
	{ 0xfe00, 0xde00, 0 }, /* UDF, SVC */
	{ 0xf000, 0xd000, CONDITIONAL },
	{ 0xf500, 0xb100, CONDITIONAL }, /* CBZ, CBNZ */
	{ 0xf800, 0xe000, CS_DIRECT },
	{ 0xff80, 0x4700, CS_INDIRECT }, /* BX */
	{ 0xff80, 0x4780, INDIRECT_CALL },
	{ 0xff00, 0xbd00, CS_INDIRECT }, /* POP {..., pc} */
	{ 0xff87, 0x4487, CS_INDIRECT }, /* ADD pc */
	{ 0xff87, 0x4687, CS_INDIRECT }, /* MOV pc */
	{ 0xffef, 0xbf20, CS_WAIT },
	{ 0 },
};

static const struct pattern t32_wide[] = {
	{ 0xfffffff0, 0xf3bf8f60, CS_ISB },
	{ 0xffff0fff, 0xee070f95, CS_ISB }, /* by CP15 */
	{ 0xfffffffe, 0xf3af8002, CS_WAIT },
	{ 0xffffff00, 0xf3de8f00, ERET }, /* SUBS pc, lr */
	{ 0xfff0ffff, 0xf3c08f00, CS_INDIRECT }, /* BXJ */
	{ 0xfb80d000, 0xf3808000, 0 }, /* the rest of the control group */
	{ 0xf800d000, 0xf0008000, CONDITIONAL },
	{ 0xf800d000, 0xf0009000, CS_DIRECT },
	{ 0xf800c000, 0xf000c000, CALL }, /* BL, BLX */
	{ 0xfff0ffe0, 0xe8d0f000, CS_INDIRECT }, /* TBB, TBH */
	{ 0xffd0ffff, 0xe810c000, ERET }, /* RFEDB */
	{ 0xffd0ffff, 0xe990c000, ERET }, /* RFEIA */
	{ 0xffd08000, 0xe8908000, CS_INDIRECT }, /* LDMIA {..., pc} */
	{ 0xffd08000, 0xe9108000, CS_INDIRECT }, /* LDMDB {..., pc} */
	{ 0xff70f000, 0xf850f000, CS_INDIRECT }, /* LDR pc */
	{ 0 },
};

static unsigned int look_up(const struct pattern *pattern, uint32_t opcode)
{
	while ((opcode & pattern->mask) != pattern->value)
		pattern++;
	return pattern->flags;
}

static bool condition_holds(const CPUARMState *env, unsigned int condition)
{
	bool n = env->NF >> 31, z = !env->ZF, c = env->CF, v = env->VF >> 31;
	/* EQ, CS, MI, VS, HI, GE and GT. The lowest bit of a condition inverts it. */
	bool results[] = { z, c, n, v, c && !z, n == v, n == v && !z };

	return results[condition / 2] != (condition & 1);
}

unsigned int cs_instruction__classify(CPUARMState *env, uint32_t opcode, unsigned int size,
				      unsigned int it_condition)
{
	unsigned int condition = env->thumb ? it_condition : opcode >> 28, flags;

	if (is_a64(env))
		return look_up(a64, opcode);
	if (env->thumb)
		flags = look_up(size == 2 ? t32_narrow : t32_wide, opcode);
	else
		flags = look_up(condition == UNCONDITIONAL_SPACE ? a32_unconditional : a32, opcode);
	if (condition < ALWAYS && !condition_holds(env, condition))
		flags |= CS_SKIPPED;
	return flags;
}
