/* SPDX-License-Identifier: GPL-2.0 */
/* The formatter and its controls, which the ETB, the ETF and the ETR share. */
#ifndef CS_SINK_H
#define CS_SINK_H

#include "component.h"
#include "encoder/formatter.h"

#define SINK_RSZ 0x004 /* in words */
#define SINK_STS 0x00c
#define SINK_RRD 0x010
#define SINK_RRP 0x014
#define SINK_RWP 0x018
#define SINK_CTL 0x020
#define SINK_RWD 0x024
#define SINK_FFSR 0x300
#define SINK_FFCR 0x304

/* The Trace Memory Controller, of which ETF and ETR are configurations, has these too. */
#define TMC_PART 0x961
#define TMC_MODE 0x028
#define TMC_PSCR 0x308
#define TMC_MODE_CIRCULAR 0
#define TMC_DEVID_64_BIT_MEMORY (3 << 8)
#define TMC_NO_DATA 0xffffffff

struct cs_sink {
	struct cs_component component;
	/* Capture has been enabled. */
	void (*start)(struct cs_sink *sink);
	void (*store)(struct cs_sink *sink, const uint8_t *frame);

	bool running; /* enabled, and not yet stopped by a flush */
	bool full;
	struct gen_formatter formatter;
	struct gen_bytes frames;
	uint64_t since_sync_request; /* in bytes */
};

static inline struct cs_sink *cs_sink__of(struct cs_component *component)
{
	return container_of(component, struct cs_sink, component);
}

/* These fit struct cs_component_ops, for whatever a sink does not handle itself. */
uint32_t cs_sink__read(struct cs_component *component, unsigned int offset);
void cs_sink__write(struct cs_component *component, unsigned int offset, uint32_t value);
void cs_sink__receive(struct cs_component *component, unsigned int port, uint8_t id,
		      const uint8_t *data, size_t size);

bool cs_sink__enabled(const struct cs_sink *sink);
uint32_t cs_sink__tmc_status(const struct cs_sink *sink, bool empty);
/* Complains, and returns false, if capture is enabled. */
bool cs_sink__may_program(struct cs_sink *sink, unsigned int offset);

#endif /* CS_SINK_H */
