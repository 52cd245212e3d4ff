// SPDX-License-Identifier: GPL-2.0
/* The Embedded Trace Extension: ETMv4's registers as system registers, and trace filtering. */
#include "etmv4.h"

#include "cpregs.h"
#include "devices.h"

#define REG(offset) CS_REG(&source->component, offset)

#define OSLSR_OF_CPU BIT(4)
#define OSLSR_LOCKED BIT(1)
#define IDR5_RES1 0x1ff
#define TRFCR_EL0 BIT(0)
#define TRFCR_OWN_LEVEL BIT(1)
#define TRFCR_EL2_CONTEXT BIT(3)

struct ete {
	struct cs_source source;
	uint64_t trfcr_el1, trfcr_el2;
};

static struct ete *ete_of(struct cs_source *source)
{
	return container_of(source, struct ete, source);
}

static bool permits(struct cs_source *source)
{
	const struct ete *ete = ete_of(source);
	CPUARMState *env = &source->cpu->env;
	unsigned int el = source->context.el;
	bool by_el2 = el == 2 || arm_hcr_el2_eff(env) & HCR_TGE;

	source->context.vmid = ete->trfcr_el2 & TRFCR_EL2_CONTEXT ? env->cp15.contextidr_el[2] : 0;
	return (by_el2 ? ete->trfcr_el2 : ete->trfcr_el1) & (el ? TRFCR_OWN_LEVEL : TRFCR_EL0);
}

/* The values are those of Arm's model of ETE 1.0. */
static void reset(struct cs_source *source)
{
	REG(TRCIDR(0)) = 0x2801cea1;
	REG(TRCIDR(1)) = 0x4100fff0;
	REG(TRCIDR(2)) = 0xd0001088;
	REG(CS_DEVARCH) = 0x47705a13;
	cs_etmv4__reset_resources(source);
	REG(TRCIDR(5)) |= IDR5_RES1;
	source->os_locked = false; /* it has no OS lock of its own */
	ete_of(source)->trfcr_el1 = 0;
	ete_of(source)->trfcr_el2 = 0;
}

static unsigned int offset_of(const ARMCPRegInfo *info)
{
	return 4 * (info->crn << 7 | info->opc2 << 4 | info->crm);
}

static bool is_64_bit(unsigned int offset)
{
	return offset >= TRCACVR(0) && offset < TRCCIDCCTLR0;
}

static uint64_t read_register(CPUARMState *env, const ARMCPRegInfo *info)
{
	struct cs_component *component = &cs_source__of_cpu(env)->component;
	unsigned int offset = offset_of(info);

	if (offset == SOURCE_OSLSR)
		return OSLSR_OF_CPU | (env->cp15.oslsr_el1 & OSLSR_LOCKED);
	if (is_64_bit(offset))
		return cs_component__pair(component, offset);
	return cs_component__read(component, offset);
}

static void write_register(CPUARMState *env, const ARMCPRegInfo *info, uint64_t value)
{
	struct cs_component *component = &cs_source__of_cpu(env)->component;
	unsigned int offset = offset_of(info);

	cs_component__write(component, offset, value);
	if (is_64_bit(offset))
		cs_component__write(component, offset + 4, value >> 32);
}

/* ETE lacks the registers that belong to a memory-mapped interface, or to data trace. */
static bool exists(unsigned int offset)
{
	if (is_64_bit(offset))
		return !(offset % 8) && (offset < TRCACATR(16) || offset >= TRCCIDCVR0);
	if (offset >= CS_MANAGEMENT)
		return offset == CS_CLAIMSET || offset == CS_CLAIMCLR || offset == CS_AUTHSTATUS ||
		       offset == CS_DEVARCH || offset == CS_DEVID;
	return offset < SOURCE_OSLAR || offset == SOURCE_OSLSR ||
	       (offset >= TRCCIDCCTLR0 && offset <= TRCVMIDCCTLR0 + 4);
}

static void define_trace_registers(ARMCPU *cpu)
{
	for (unsigned int n = 0; n < CS_BLOCK_SIZE / 4; n++) {
		ARMCPRegInfo info = {
			.name = "TRC",
			.state = ARM_CP_STATE_AA64,
			.opc0 = 2,
			.opc1 = 1,
			.crn = n >> 7,
			.crm = n & 0xf,
			.opc2 = n >> 4 & 7,
			.access = PL1_RW,
			.type = ARM_CP_IO | ARM_CP_NO_RAW,
			.readfn = read_register,
			.writefn = write_register,
		};

		if (exists(4 * n))
			define_one_arm_cp_reg(cpu, &info);
	}
}

enum {
	OP1_EL1 = 0,
	OP1_EL2 = 4,
	OP1_EL12 = 5
};

static uint64_t *filter_control(CPUARMState *env, const ARMCPRegInfo *info)
{
	struct ete *ete = ete_of(cs_source__of_cpu(env));
	bool redirected = arm_current_el(env) == 2 && arm_hcr_el2_eff(env) & HCR_E2H;

	if (info->opc1 == OP1_EL2 || (info->opc1 == OP1_EL1 && redirected))
		return &ete->trfcr_el2;
	return &ete->trfcr_el1;
}

static uint64_t read_filter_control(CPUARMState *env, const ARMCPRegInfo *info)
{
	return *filter_control(env, info);
}

static void write_filter_control(CPUARMState *env, const ARMCPRegInfo *info, uint64_t value)
{
	*filter_control(env, info) = value;
}

static void define_filter_control(ARMCPU *cpu, unsigned int opc1)
{
	ARMCPRegInfo info = {
		.name = "TRFCR",
		.state = ARM_CP_STATE_AA64,
		.opc0 = 3,
		.opc1 = opc1,
		.crn = 1,
		.crm = 2,
		.opc2 = 1,
		.access = opc1 == OP1_EL1 ? PL1_RW : PL2_RW,
		.type = ARM_CP_NO_RAW,
		.readfn = read_filter_control,
		.writefn = write_filter_control,
	};

	define_one_arm_cp_reg(cpu, &info);
}

/* The CPU is complete by now, so its constant has to be changed in place. */
static void announce_features(ARMCPU *cpu)
{
	uint32_t key = ENCODE_AA64_CP_REG(CP_REG_ARM64_SYSREG_CP, 0, 5, 3, 0, 0);
	ARMCPRegInfo *id_aa64dfr0 = (ARMCPRegInfo *)get_arm_cp_reginfo(cpu->cp_regs, key);

	id_aa64dfr0->resetvalue |= BIT_ULL(R_ID_AA64DFR0_TRACEVER_SHIFT) |
				   BIT_ULL(R_ID_AA64DFR0_TRACEFILT_SHIFT) |
				   BIT_ULL(R_ID_AA64DFR0_TRACEBUFFER_SHIFT);
}

static const struct cs_source_ops ete_ops = {
	.reset = reset,
	.read = cs_etmv4__read,
	.write = cs_etmv4__write,
	.is_enabled = cs_etmv4__is_enabled,
	.configure = cs_etmv4__configure,
	.selects = cs_etmv4__selects,
	.ignores_level = cs_etmv4__ignores_level,
	.ignores_runs = cs_etmv4__ignores_runs,
	.broadcasts = cs_etmv4__broadcasts,
	.permits = permits,
};

static const struct cs_component_ops component_ops =
	CS_SOURCE_COMPONENT_OPS("arm,embedded-trace-extension");

struct cs_source *cs_ete__new(ARMCPU *cpu, const struct cs_source_options *options)
{
	g_autofree char *name = g_strdup_printf("ete%d", CPU(cpu)->cpu_index);
	struct ete *ete = g_new0(struct ete, 1);
	struct cs_source *source = &ete->source;

	cs_component__init(&source->component, &component_ops, name, 0, 0x13);
	source->unit.protocol = GEN_ETE;
	cs_source__init(source, &ete_ops, cpu, options);
	define_trace_registers(cpu);
	define_filter_control(cpu, OP1_EL1);
	define_filter_control(cpu, OP1_EL2);
	define_filter_control(cpu, OP1_EL12);
	announce_features(cpu);
	return source;
}
