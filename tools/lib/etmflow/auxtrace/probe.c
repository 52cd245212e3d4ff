// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>

#include "auxtrace/probe.h"
#include "core/util.h"

/* Whether the thread that runs is known again, where the trace is what tells. */
static bool is_whole(const struct etmf_context *context, const struct etmf_unit *unit)
{
	return (context->has_context_id || !unit->traces_context_id) &&
	       (context->has_vmid || !unit->traces_vmid);
}

static void note_time(struct etmf_sighting *sighting, u64 time)
{
	sighting->earliest = sighting->has_time ? min_u64(sighting->earliest, time) : time;
	sighting->latest = max_u64(sighting->latest, time);
	sighting->has_time = true;
}

/* Reads to the first timestamp after a sync and an atom. Returns whether all was restated. */
static bool probe_source(const struct etmf_unit *unit, const u8 *bytes, size_t size,
			 const struct etmf_clock *clock, struct etmf_sighting *sighting)
{
	bool has_info = false, has_context = false, has_run = false;
	struct etmf_parser parser = { .unit = unit };
	size_t at = etmf_find_async(bytes, size);
	struct etmf_packet packet;

	if (unit->protocol < ETMF_PROTOCOL_ETM4)
		return false;
	for (; etmf_parser__next(&parser, bytes + at, size - at, &packet); at += packet.size) {
		if (packet.type == ETMF_PACKET_BAD || packet.type == ETMF_PACKET_OVERFLOW)
			return false;
		has_info |= packet.type == ETMF_PACKET_TRACE_INFO;
		has_context |= has_info && !has_run && packet.has_context;
		if (packet.type == ETMF_PACKET_ATOMS && has_info && !has_run) {
			has_run = true;
			has_context &= is_whole(&parser.context, unit);
		}
		if (has_run && !unit->traces_time)
			return has_context;
		if (has_run && packet.type == ETMF_PACKET_TIMESTAMP && packet.value) {
			note_time(sighting, etmf_clock__convert(clock, packet.value));
			return has_context;
		}
	}
	return false;
}

static int probe_frames(const struct etmf_fragment *fragment, const u8 *data, size_t size,
			const struct etmf_clock *clock, struct etmf_sighting *sighting)
{
	struct etmf_deformatter census, deformatter;
	u8 *bytes = malloc(size + ETMF_FRAME_SIZE);

	if (!bytes)
		return -ENOMEM;
	etmf_deformatter__init(&census, fragment->route->framing, data, size);
	sighting->is_fresh_start = etmf_deformatter__run(&census, size) == ETMF_DEFORMAT_END;
	for (unsigned int id = 1; etmf_trace_id__is_source(id); id++) {
		const struct etmf_source *source = fragment->route->sources[id];

		if (!etmf_source__is_decodable(source))
			continue;
		etmf_deformatter__init(&deformatter, fragment->route->framing, data, size);
		deformatter.out[id] = bytes;
		if (census.dropped[id])
			etmf_deformatter__run(&deformatter, size);
		sighting->is_fresh_start &= probe_source(
			&source->unit, bytes, deformatter.out[id] - bytes, clock, sighting);
	}
	free(bytes);
	return 0;
}

int etmf_fragment__probe(const struct etmf_fragment *fragment, size_t offset,
			 const struct etmf_clock *clock, struct etmf_sighting *sighting)
{
	size_t size = min_u64(fragment->size - offset, ETMF_PROBE_REACH);
	const struct etmf_source *source = fragment->route->sources[0];

	*sighting = (struct etmf_sighting){};
	if (!size)
		return 0;
	if (fragment->route->framing != ETMF_FRAMING_NONE)
		return probe_frames(fragment, fragment->data + offset, size, clock, sighting);
	if (etmf_source__is_decodable(source))
		sighting->is_fresh_start =
			probe_source(&source->unit, fragment->data + offset, size, clock, sighting);
	return 0;
}
