// SPDX-License-Identifier: GPL-2.0
/* The programmable funnel. Trace passes at once, so priorities and hold times have no effect. */
#include "devices.h"

#define FUNNEL_CTRL 0x000
#define CTRL_RESET 0x300 /* no port, and a hold time of four */
#define DEVID_PRIORITY_SCHEME 0x30

static void receive(struct cs_component *funnel, unsigned int port, uint8_t id, const uint8_t *data,
		    size_t size)
{
	if (CS_REG(funnel, FUNNEL_CTRL) & BIT(port))
		cs_component__send(funnel, 0, id, data, size);
}

static const struct cs_component_ops funnel_ops = {
	.compatible = "arm,coresight-dynamic-funnel",
	.receive = receive,
};

struct cs_component *cs_funnel__new(void)
{
	struct cs_component *funnel = g_new0(struct cs_component, 1);

	cs_component__init(funnel, &funnel_ops, "funnel", 0x908, 0x12);
	CS_REG(funnel, FUNNEL_CTRL) = CTRL_RESET;
	CS_REG(funnel, CS_DEVID) = DEVID_PRIORITY_SCHEME | CS_MAX_PORTS;
	return funnel;
}
