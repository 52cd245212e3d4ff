// SPDX-License-Identifier: GPL-2.0
/* The Embedded Trace Buffer: a ring of words, whose pointers are software's to reset. */
#include "devices.h"
#include "sink.h"

#define STS_FULL BIT(0)
#define STS_FORMATTER_EMPTY BIT(3)

struct etb {
	struct cs_sink sink;
	uint32_t *ram;
	uint32_t depth, read, write; /* in words */
};

static struct etb *etb_of(struct cs_component *component)
{
	return container_of(component, struct etb, sink.component);
}

static void put_word(struct etb *etb, uint32_t word)
{
	etb->ram[etb->write] = word;
	etb->write = (etb->write + 1) & (etb->depth - 1);
}

static void store(struct cs_sink *sink, const uint8_t *frame)
{
	struct etb *etb = etb_of(&sink->component);

	for (int at = 0; at < GEN_FRAME_SIZE; at += 4) {
		put_word(etb, ldl_le_p(frame + at));
		sink->full |= !etb->write;
	}
}

static uint32_t take_word(struct etb *etb)
{
	uint32_t word = etb->ram[etb->read];

	if (etb->sink.running)
		cs_component__complain(&etb->sink.component, "read of the RAM while capturing");
	else if (etb->sink.component.locked)
		cs_component__complain(&etb->sink.component, "read of the RAM while locked");
	else
		etb->read = (etb->read + 1) & (etb->depth - 1);
	return word;
}

static uint32_t etb_read(struct cs_component *component, unsigned int offset)
{
	struct etb *etb = etb_of(component);

	switch (offset) {
	case SINK_STS:
		return (etb->sink.full ? STS_FULL : 0) |
		       (etb->sink.running ? 0 : STS_FORMATTER_EMPTY);
	case SINK_RRD:
		return take_word(etb);
	case SINK_RRP:
		return etb->read;
	case SINK_RWP:
		return etb->write;
	default:
		return cs_sink__read(component, offset);
	}
}

static void etb_write(struct cs_component *component, unsigned int offset, uint32_t value)
{
	struct etb *etb = etb_of(component);

	switch (offset) {
	case SINK_RWD:
		if (cs_sink__may_program(&etb->sink, offset))
			put_word(etb, value);
		break;
	case SINK_RWP:
		if (cs_sink__may_program(&etb->sink, offset))
			etb->write = value & (etb->depth - 1);
		break;
	case SINK_RRP:
		etb->read = value & (etb->depth - 1);
		break;
	default:
		cs_sink__write(component, offset, value);
	}
}

static const struct cs_component_ops etb_ops = {
	.compatible = "arm,coresight-etb10",
	.read = etb_read,
	.write = etb_write,
	.receive = cs_sink__receive,
};

struct cs_component *cs_etb__new(uint32_t size)
{
	struct etb *etb = g_new0(struct etb, 1);
	struct cs_component *component = &etb->sink.component;

	cs_component__init(component, &etb_ops, "etb", 0x907, 0x21);
	etb->sink.store = store;
	etb->ram = g_malloc0(size);
	etb->depth = size / 4;
	CS_REG(component, SINK_RSZ) = etb->depth;
	return component;
}
