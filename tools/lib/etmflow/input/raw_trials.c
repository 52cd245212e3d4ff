// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Measures how well register values fit a sample: by parsing it, and by decoding it. */
#include <errno.h>

#include "core/util.h"
#include "flow/opencsd.h"
#include "input/raw_dump.h"

/* Values that give this many bad packets are wrong, or the sample is of no use. */
#define MAX_BAD_PACKETS 16
#define LISTER_STEP 64

static void note_packet(struct etmf_raw_evidence *evidence, const struct etmf_packet *packet)
{
	evidence->kinds |= BIT(packet->type);
	evidence->context_ids |= packet->context.has_context_id;
	evidence->vmids |= packet->context.has_vmid;
	evidence->speculation |= packet->type == ETMF_PACKET_COMMIT ||
				 packet->type == ETMF_PACKET_CANCEL ||
				 (packet->type == ETMF_PACKET_TRACE_INFO && packet->count);
}

/* Returns how many bytes parse, from an A-sync on, and whether a bad packet ends them. */
static size_t parse_stretch(const struct etmf_unit *unit, struct etmf_bytes stream,
			    struct etmf_raw_evidence *evidence, bool *bad)
{
	struct etmf_parser parser = { .unit = unit };
	struct etmf_packet packet;
	size_t at = 0, size;

	while ((size = etmf_parser__next(&parser, stream.data + at, stream.size - at, &packet))) {
		*bad = packet.type == ETMF_PACKET_BAD;
		if (*bad)
			return at;
		note_packet(evidence, &packet);
		at += size;
	}
	return stream.size;
}

void etmf_guess__parse_etm4(struct etmf_guess *guess, struct etmf_bytes stream,
			    struct etmf_raw_evidence *evidence)
{
	size_t at = 0;

	*guess = (struct etmf_guess){ .unit = guess->unit, .sampled = stream.size };
	*evidence = (struct etmf_raw_evidence){};
	while (at < stream.size && guess->bad_packets < MAX_BAD_PACKETS) {
		struct etmf_bytes rest = { stream.data + at, stream.size - at };
		struct etmf_raw_evidence seen = *evidence;
		bool bad = false;
		size_t size = parse_stretch(&guess->unit, rest, &seen, &bad);

		/* What leads up to a bad packet may be noise, which has packets of every kind. */
		if (bad)
			parse_stretch(&guess->unit,
				      (struct etmf_bytes){ rest.data, size - min_u64(size, 64) },
				      evidence, &(bool){ false });
		else
			*evidence = seen;
		guess->parsed += size;
		guess->bad_packets += bad;
		at += size;
		at += etmf_find_async(stream.data + at, stream.size - at);
	}
}

static u32 elements_added(const struct etmf_unit *unit, const struct etmf_packet *packet)
{
	switch (packet->type) {
	case ETMF_PACKET_EXCEPTION:
	case ETMF_PACKET_FUNCTION_RETURN:
	case ETMF_PACKET_Q:
	case ETMF_PACKET_SOURCE_ADDRESS:
		return 1;
	case ETMF_PACKET_EXCEPTION_RETURN:
		return unit->profile == ETMF_PROFILE_M;
	case ETMF_PACKET_TRANSACTION:
		return packet->value == ETMF_TRANSACTION_START && unit->transaction_start_is_p0;
	default:
		return packet->nr_atoms;
	}
}

bool etmf_speculation_adds_up(const struct etmf_unit *unit, struct etmf_bytes stream)
{
	struct etmf_parser parser = { .unit = unit };
	struct etmf_packet packet;
	bool depth_known = false;
	size_t at = 0, size;
	u64 depth = 0;

	while ((size = etmf_parser__next(&parser, stream.data + at, stream.size - at, &packet)) &&
	       packet.type != ETMF_PACKET_BAD) {
		at += size;
		if (packet.type == ETMF_PACKET_TRACE_INFO) {
			if (depth_known && depth != packet.count)
				return false;
			depth = packet.count;
			depth_known = true;
		} else if (packet.type == ETMF_PACKET_DISCARD ||
			   packet.type == ETMF_PACKET_OVERFLOW) {
			depth = 0;
		}
		/* An element past the greatest depth commits the oldest. */
		depth = min_u64(depth + elements_added(unit, &packet), unit->max_speculation);
		if (depth_known && packet.elements > depth)
			return false;
		depth -= min_u64(depth, packet.elements);
	}
	return true;
}

size_t etmf_find_etm3_async(struct etmf_bytes stream)
{
	static const u8 async[] = { 0, 0, 0, 0, 0, 0x80 };
	const u8 *found =
		stream.size ? memmem(stream.data, stream.size, async, sizeof(async)) : NULL;

	return found ? (size_t)(found - stream.data) : stream.size;
}

struct listing {
	struct etmf_guess *guess;
	u64 good_from;
	bool good;
};

static void count_packet(void *context, u64 offset, const char *text, bool is_sync, bool is_bad)
{
	struct listing *listing = context;

	(void)text;
	if (listing->good && is_bad) {
		listing->guess->parsed += offset - min_u64(offset, listing->good_from);
		listing->guess->bad_packets++;
		listing->good = false;
	} else if (!listing->good && is_sync) {
		listing->good_from = offset;
		listing->good = true;
	}
}

int etmf_guess__parse_etm3(struct etmf_guess *guess, struct etmf_bytes stream)
{
	struct listing listing = { .guess = guess };
	struct etmf_lister *lister = etmf_lister__new(&guess->unit, count_packet, &listing);
	struct etmf_guess result;
	size_t at = 0;

	if (!lister)
		return -ENOMEM;
	*guess = (struct etmf_guess){ .unit = guess->unit, .sampled = stream.size };
	while (at < stream.size && guess->bad_packets < MAX_BAD_PACKETS) {
		struct etmf_bytes rest = { stream.data + at, stream.size - at };
		size_t size = min_u64(rest.size, LISTER_STEP);

		etmf_lister__feed(lister, rest.data, size);
		at += size;
	}
	if (listing.good)
		guess->parsed += at - min_u64(at, listing.good_from);
	/* The sample ends in mid-packet, and that is no fault. */
	result = *guess;
	etmf_lister__free(lister);
	*guess = result;
	return 0;
}

static void stay_silent(void *context, enum etmf_level level, const char *text)
{
	(void)context;
	(void)level;
	(void)text;
}

static int decode_all(struct etmf_capture *capture)
{
	int err = etmf_capture__start(capture, &(struct etmf_decode_opts){ .timeless = true });
	struct etmf_slice slice;

	if (err)
		return err;
	while ((err = etmf_capture__next(capture, ETMF_NEVER, &slice)) > 0)
		;
	return err;
}

int etmf_trial__run(struct etmf_trial *trial, const struct etmf_unit *unit,
		    struct etmf_bytes stream, const struct etmf_locator *locator)
{
	struct etmf_capture capture = { .logger.print = stay_silent, .locator = *locator };
	struct etmf_source source = { .name = "trial", .unit = *unit, .cpu = -1 };
	struct etmf_route route = { .sources[0] = &source };
	struct etmf_fragment fragment = {
		.route = &route,
		.data = stream.data,
		.size = stream.size,
		.end = ETMF_NEVER,
		.tid = -1,
	};
	struct etmf_buffer *buffer = etmf_capture__add_buffer(&capture, source.name);
	int err = buffer ? etmf_buffer__add_fragment(buffer, &fragment) : -ENOMEM;
	struct etmf_stats stats;

	err = err ?: decode_all(&capture);
	etmf_account__stats(&capture.account, &stats);
	*trial = (struct etmf_trial){
		.decoded_bytes = stats.decoded_bytes,
		.faults = stats.gaps[ETMF_GAP_WRONG_IMAGE] + stats.gaps[ETMF_GAP_BAD_PACKET] +
			  stats.gaps[ETMF_GAP_UNKNOWN_PATH],
		.missing = stats.gaps[ETMF_GAP_MISSING_IMAGE],
	};
	etmf_capture__release(&capture);
	return err;
}
