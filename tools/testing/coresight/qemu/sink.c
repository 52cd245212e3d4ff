// SPDX-License-Identifier: GPL-2.0
#include "sink.h"

#define CTL_CAPTURE BIT(0)
#define FFSR_STOPPED BIT(1)
#define FFCR_FORMAT (BIT(0) | BIT(1)) /* either bit turns the formatter on */
#define FFCR_FLUSH BIT(6)
#define FFCR_STOP_ON_FLUSH BIT(12)
#define STS_FULL BIT(0)
#define STS_READY BIT(2)
#define STS_FORMATTER_EMPTY BIT(3)
#define STS_EMPTY BIT(4)

/* A reader of a buffer that has wrapped needs an ID soon. */
#define FRAMES_PER_ID 8

bool cs_sink__enabled(const struct cs_sink *sink)
{
	return CS_REG(&sink->component, SINK_CTL) & CTL_CAPTURE;
}

bool cs_sink__may_program(struct cs_sink *sink, unsigned int offset)
{
	if (cs_sink__enabled(sink))
		cs_component__complain(&sink->component, "write of 0x%03x while capturing", offset);
	return !cs_sink__enabled(sink);
}

uint32_t cs_sink__tmc_status(const struct cs_sink *sink, bool empty)
{
	return (sink->full ? STS_FULL : 0) | (sink->running ? 0 : STS_READY | STS_FORMATTER_EMPTY) |
	       (empty && cs_sink__enabled(sink) ? STS_EMPTY : 0);
}

static void store_frames(struct cs_sink *sink)
{
	for (size_t at = 0; at < sink->frames.size; at += GEN_FRAME_SIZE)
		sink->store(sink, sink->frames.data + at);
	sink->frames.size = 0;
}

static void request_sync_if_due(struct cs_sink *sink, size_t size)
{
	unsigned int log_period = CS_REG(&sink->component, TMC_PSCR) & 0x1f;

	if (sink->component.part != TMC_PART || !log_period)
		return;
	sink->since_sync_request += size;
	if (sink->since_sync_request >> log_period) {
		sink->since_sync_request = 0;
		cs_component__synchronise(&sink->component);
	}
}

void cs_sink__receive(struct cs_component *component, unsigned int port, uint8_t id,
		      const uint8_t *data, size_t size)
{
	struct cs_sink *sink = cs_sink__of(component);

	if (!sink->running)
		return;
	gen_formatter__put(&sink->formatter, id, data, size);
	store_frames(sink);
	request_sync_if_due(sink, size);
}

static void pad_frame(struct cs_sink *sink)
{
	gen_formatter__flush(&sink->formatter);
	store_frames(sink);
}

static void start(struct cs_sink *sink)
{
	if (!(CS_REG(&sink->component, SINK_FFCR) & FFCR_FORMAT))
		cs_component__complain(&sink->component, "bypassing the formatter is not modelled");
	sink->formatter =
		(struct gen_formatter){ .out = &sink->frames, .id_period = FRAMES_PER_ID };
	sink->since_sync_request = 0;
	sink->full = false;
	sink->running = true;
	if (sink->start)
		sink->start(sink);
}

static void write_control(struct cs_sink *sink, uint32_t value)
{
	bool was_enabled = cs_sink__enabled(sink);

	CS_REG(&sink->component, SINK_CTL) = value & CTL_CAPTURE;
	if (cs_sink__enabled(sink) && !was_enabled) {
		start(sink);
	} else if (!cs_sink__enabled(sink) && sink->running) {
		/* With no flush first, what the sources still hold is lost. */
		pad_frame(sink);
		sink->running = false;
	}
}

static void write_flush_control(struct cs_sink *sink, uint32_t value)
{
	/* A flush takes no time, so its bit never reads as set. */
	CS_REG(&sink->component, SINK_FFCR) = value & ~FFCR_FLUSH;
	if (!(value & FFCR_FLUSH) || !sink->running)
		return;
	cs_component__flush(&sink->component);
	pad_frame(sink);
	if (value & FFCR_STOP_ON_FLUSH)
		sink->running = false;
}

uint32_t cs_sink__read(struct cs_component *component, unsigned int offset)
{
	if (offset == SINK_FFSR)
		return cs_sink__of(component)->running ? 0 : FFSR_STOPPED;
	return CS_REG(component, offset);
}

void cs_sink__write(struct cs_component *component, unsigned int offset, uint32_t value)
{
	if (offset == SINK_CTL)
		write_control(cs_sink__of(component), value);
	else if (offset == SINK_FFCR)
		write_flush_control(cs_sink__of(component), value);
	else if (offset != SINK_RSZ)
		CS_REG(component, offset) = value;
}
