// SPDX-License-Identifier: GPL-2.0
/* The Trace Buffer Extension: one CPU's trace, unformatted, at virtual addresses. */
#include "devices.h"

#include "cpregs.h"
#include "exec/address-spaces.h"
#include "hw/irq.h"
#include "internals.h"
#include "truth.h"

/* By the op2 of their encodings. */
enum {
	TRBLIMITR,
	TRBPTR,
	TRBBASER,
	TRBSR,
	TRBMAR,
	TRBTRG = 6,
	TRBIDR,
	NR_REGISTERS
};

#define GRANULE 4096

#define LIMITR_ENABLE BIT(0)
#define LIMITR_PHYSICAL BIT(5)
#define SR_STOPPED BIT(17)
#define SR_EXTERNAL_ABORT BIT(18)
#define SR_WRAPPED BIT(20)
#define SR_IRQ BIT(22)
#define SR_SYNDROME 0xfc00ffffULL
#define SYNDROME_FILLED 1
#define SYNDROME_STAGE1_ABORT (0x24U << 26)
#define IDR_ALIGN_64_BYTES 6
#define IDR_UPDATES_FLAGS BIT(5)

enum fill_mode {
	MODE_FILL,
	MODE_WRAP,
	MODE_CIRCULAR = 3
};

struct trbe {
	struct cs_component component;
	struct cs_source *source;
	qemu_irq irq;
	uint64_t regs[NR_REGISTERS];
};

static struct trbe *trbe_of_cpu(const CPUARMState *env)
{
	struct cs_component *sink = cs_source__of_cpu(env)->component.outputs[0].component;

	return container_of(sink, struct trbe, component);
}

static bool is_collecting(const struct trbe *trbe)
{
	return trbe->regs[TRBLIMITR] & LIMITR_ENABLE && !(trbe->regs[TRBSR] & SR_STOPPED);
}

static void set_status(struct trbe *trbe, uint64_t status)
{
	uint32_t could_do_io = current_cpu ? current_cpu->can_do_io : 0;

	trbe->regs[TRBSR] = status;
	/* Under -icount, QEMU lets only the last instruction of a block raise an interrupt. */
	if (current_cpu)
		current_cpu->can_do_io = 1;
	qemu_set_irq(trbe->irq, !!(status & SR_IRQ));
	if (current_cpu)
		current_cpu->can_do_io = could_do_io;
}

static void stop(struct trbe *trbe, uint32_t syndrome)
{
	set_status(trbe, (trbe->regs[TRBSR] & ~SR_SYNDROME) | SR_STOPPED | SR_IRQ | syndrome);
	cs_truth__write(trbe->source, "full", 0, 0);
}

static void wrap(struct trbe *trbe)
{
	enum fill_mode mode = extract64(trbe->regs[TRBLIMITR], 1, 2);

	trbe->regs[TRBPTR] = QEMU_ALIGN_DOWN(trbe->regs[TRBBASER], GRANULE);
	trbe->regs[TRBSR] |= SR_WRAPPED;
	if (mode == MODE_FILL)
		stop(trbe, SYNDROME_FILLED);
	else if (mode == MODE_WRAP)
		set_status(trbe, trbe->regs[TRBSR] | SR_IRQ);
}

/* The data lies within one granule. Returns 0, or the syndrome of a fault. */
static uint32_t store(struct trbe *trbe, const uint8_t *data, size_t size)
{
	CPUARMState *env = &trbe->source->cpu->env;
	ARMMMUIdx regime = env->cp15.hcr_el2 & HCR_E2H ? ARMMMUIdx_E20_2 : ARMMMUIdx_E10_1;
	GetPhysAddrResult result = { .f.phys_addr = trbe->regs[TRBPTR] };
	ARMMMUFaultInfo fault = { 0 };

	if (!(trbe->regs[TRBLIMITR] & LIMITR_PHYSICAL) &&
	    get_phys_addr(env, trbe->regs[TRBPTR], MMU_DATA_STORE, regime, &result, &fault))
		return SYNDROME_STAGE1_ABORT | (arm_fi_to_lfsc(&fault) & 0x3f);
	if (address_space_write(&address_space_memory, result.f.phys_addr, MEMTXATTRS_UNSPECIFIED,
				data, size) != MEMTX_OK)
		return SYNDROME_STAGE1_ABORT | SR_EXTERNAL_ABORT;
	return 0;
}

static void receive(struct cs_component *component, unsigned int port, uint8_t id,
		    const uint8_t *data, size_t size)
{
	struct trbe *trbe = container_of(component, struct trbe, component);
	uint64_t *pointer = &trbe->regs[TRBPTR];

	while (size && is_collecting(trbe)) {
		size_t piece = MIN(size, GRANULE - *pointer % GRANULE);
		uint32_t syndrome = store(trbe, data, piece);

		if (syndrome) {
			cs_component__complain(component, "bad buffer at 0x%" PRIx64, *pointer);
			stop(trbe, syndrome);
			return;
		}
		data += piece;
		size -= piece;
		*pointer += piece;
		if (*pointer == QEMU_ALIGN_DOWN(trbe->regs[TRBLIMITR], GRANULE))
			wrap(trbe);
	}
}

/* QEMU takes TSB CSYNC for a NOP, so every access does its work. */
static uint64_t read_register(CPUARMState *env, const ARMCPRegInfo *info)
{
	struct trbe *trbe = trbe_of_cpu(env);

	cs_component__flush(&trbe->component);
	return trbe->regs[info->opc2];
}

static void write_register(CPUARMState *env, const ARMCPRegInfo *info, uint64_t value)
{
	struct trbe *trbe = trbe_of_cpu(env);
	bool was_collecting = is_collecting(trbe);

	/* What comes after a pause must be decodable by itself. */
	if (was_collecting)
		cs_component__flush(&trbe->component);
	else
		cs_source__restart(trbe->source);

	if (info->opc2 == TRBSR)
		set_status(trbe, value);
	else if (info->opc2 == TRBLIMITR || !(trbe->regs[TRBLIMITR] & LIMITR_ENABLE))
		trbe->regs[info->opc2] = value;
	else
		cs_component__complain(&trbe->component, "write of %s while enabled", info->name);
}

static void define_registers(ARMCPU *cpu)
{
	static const char *const names[NR_REGISTERS] = {
		[TRBLIMITR] = "TRBLIMITR_EL1", [TRBPTR] = "TRBPTR_EL1", [TRBBASER] = "TRBBASER_EL1",
		[TRBSR] = "TRBSR_EL1",	       [TRBMAR] = "TRBMAR_EL1", [TRBTRG] = "TRBTRG_EL1",
		[TRBIDR] = "TRBIDR_EL1",
	};

	for (int n = 0; n < NR_REGISTERS; n++) {
		ARMCPRegInfo info = {
			.name = names[n],
			.state = ARM_CP_STATE_AA64,
			.opc0 = 3,
			.crn = 9,
			.crm = 11,
			.opc2 = n,
			.access = n == TRBIDR ? PL1_R : PL1_RW,
			.type = ARM_CP_IO | ARM_CP_NO_RAW,
			.readfn = read_register,
			.writefn = write_register,
		};

		if (info.name)
			define_one_arm_cp_reg(cpu, &info);
	}
}

static const struct cs_component_ops trbe_ops = {
	.compatible = "arm,trace-buffer-extension",
	.receive = receive,
};

struct cs_component *cs_trbe__new(struct cs_source *source, qemu_irq irq)
{
	g_autofree char *name = g_strdup_printf("trbe%d", CPU(source->cpu)->cpu_index);
	struct trbe *trbe = g_new0(struct trbe, 1);

	cs_component__init(&trbe->component, &trbe_ops, name, 0, 0x21);
	trbe->source = source;
	trbe->irq = irq;
	trbe->regs[TRBIDR] = IDR_UPDATES_FLAGS | IDR_ALIGN_64_BYTES;
	define_registers(source->cpu);
	return &trbe->component;
}
