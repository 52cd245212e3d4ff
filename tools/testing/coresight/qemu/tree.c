// SPDX-License-Identifier: GPL-2.0
#include "tree.h"

#include "sysemu/device_tree.h"

#define PSCI_STATE_POWER_DOWN 0x10000

static uint32_t add_phandle(void *fdt, const char *node)
{
	uint32_t phandle = qemu_fdt_alloc_phandle(fdt);

	qemu_fdt_setprop_cell(fdt, node, "phandle", phandle);
	return phandle;
}

char *cs_tree__add_node(void *fdt, const char *name, const char *compatible)
{
	char *node = g_strconcat("/", name, NULL);

	qemu_fdt_add_path(fdt, node);
	qemu_fdt_setprop_string(fdt, node, "compatible", compatible);
	return node;
}

char *cs_tree__add_primecell(void *fdt, const char *name, const char *compatible, hwaddr base,
			     uint32_t clock)
{
	char *node = g_strdup_printf("/%s@%" HWADDR_PRIx, name, base);
	const char *compatibles[] = { compatible, "arm,primecell" };

	qemu_fdt_add_subnode(fdt, node);
	qemu_fdt_setprop_string_array(fdt, node, "compatible", (char **)compatibles,
				      ARRAY_SIZE(compatibles));
	qemu_fdt_setprop_cells(fdt, node, "reg", 0, base, 0, CS_BLOCK_SIZE);
	qemu_fdt_setprop_cell(fdt, node, "clocks", clock);
	qemu_fdt_setprop_string(fdt, node, "clock-names", "apb_pclk");
	return node;
}

uint32_t cs_tree__add_gpio(void *fdt, hwaddr base, uint32_t clock)
{
	g_autofree char *node = cs_tree__add_primecell(fdt, "gpio", "arm,pl061", base, clock);

	qemu_fdt_setprop(fdt, node, "gpio-controller", NULL, 0);
	qemu_fdt_setprop_cell(fdt, node, "#gpio-cells", 2);
	return add_phandle(fdt, node);
}

uint32_t cs_tree__add_clock_gate(void *fdt, uint32_t clock, uint32_t gpio, unsigned int line)
{
	g_autofree char *name = g_strdup_printf("trace-clock-%u", line);
	g_autofree char *node = cs_tree__add_node(fdt, name, "gpio-gate-clock");

	qemu_fdt_setprop_cell(fdt, node, "#clock-cells", 0);
	qemu_fdt_setprop_cell(fdt, node, "clocks", clock);
	qemu_fdt_setprop_cells(fdt, node, "enable-gpios", gpio, line, 0);
	return add_phandle(fdt, node);
}

void cs_tree__set_cpu(void *fdt, const char *node, int cpu)
{
	g_autofree char *cpu_node = g_strdup_printf("/cpus/cpu@%d", cpu);

	qemu_fdt_setprop_phandle(fdt, node, "cpu", cpu_node);
}

static char *add_endpoint(void *fdt, const char *node, const char *direction, unsigned int number)
{
	g_autofree char *ports = g_strdup_printf("%s/%s-ports", node, direction);
	g_autofree char *port = g_strdup_printf("%s/port@%u", ports, number);
	char *endpoint = g_strconcat(port, "/endpoint", NULL);

	qemu_fdt_add_path(fdt, endpoint);
	qemu_fdt_setprop_cell(fdt, ports, "#address-cells", 1);
	qemu_fdt_setprop_cell(fdt, ports, "#size-cells", 0);
	qemu_fdt_setprop_cell(fdt, port, "reg", number);
	return endpoint;
}

void cs_tree__connect(void *fdt, const char *from, unsigned int output, const char *to,
		      unsigned int input)
{
	g_autofree char *out = add_endpoint(fdt, from, "out", output);
	g_autofree char *in = add_endpoint(fdt, to, "in", input);

	qemu_fdt_setprop_cell(fdt, out, "remote-endpoint", add_phandle(fdt, in));
	qemu_fdt_setprop_cell(fdt, in, "remote-endpoint", add_phandle(fdt, out));
}

void cs_tree__add_idle_state(void *fdt, int nr_cpus)
{
	g_autofree char *node =
		cs_tree__add_node(fdt, "cpus/idle-states/cpu-sleep", "arm,idle-state");
	uint32_t phandle = add_phandle(fdt, node);

	qemu_fdt_setprop_string(fdt, "/cpus/idle-states", "entry-method", "psci");
	qemu_fdt_setprop_cell(fdt, node, "arm,psci-suspend-param", PSCI_STATE_POWER_DOWN);
	qemu_fdt_setprop_cell(fdt, node, "entry-latency-us", 50);
	qemu_fdt_setprop_cell(fdt, node, "exit-latency-us", 100);
	qemu_fdt_setprop_cell(fdt, node, "min-residency-us", 500);
	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		g_autofree char *cpu_node = g_strdup_printf("/cpus/cpu@%d", cpu);

		qemu_fdt_setprop_cell(fdt, cpu_node, "cpu-idle-states", phandle);
	}
}
