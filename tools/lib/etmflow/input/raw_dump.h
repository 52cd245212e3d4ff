/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The parts of the raw dump reader. A dump says nothing of itself, so we take
 * samples, try framings and register values on them, and keep what parses.
 */
#ifndef ETMF_INPUT_RAW_DUMP_H
#define ETMF_INPUT_RAW_DUMP_H

#include "input/input.h"

/* Enough for a dozen sources to show an A-sync each, at the usual period of 4 KiB. */
#define ETMF_SAMPLE_SIZE ((size_t)128 << 10)

/* Noise hardly ever parses as ETMv4 for longer than this. */
#define ETMF_NOISE_RUN 64

struct etmf_bytes {
	const u8 *data;
	size_t size;
};

static inline struct etmf_bytes etmf_bytes__from(struct etmf_bytes bytes, size_t offset)
{
	return (struct etmf_bytes){ bytes.data + offset, bytes.size - offset };
}

/* A stretch of a dump, sorted by source. Unframed bytes are in slot 0. */
struct etmf_raw_sample {
	struct etmf_bytes streams[ETMF_NR_TRACE_IDS];
	u64 padding_bytes;
	u64 stray_bytes; /* outside frames, or under IDs that nothing may have */
	u8 *memory;
};

/* What is known before any guess. */
struct etmf_raw_facts {
	const struct etmf_input_config *config;
	bool m_profile;
	bool roughly; /* a short look is enough: only the framing is in question */
	const struct etmf_locator *locator; /* for trial decodes; NULL if there is no code */
};

/* Register values for one source, and how well its sample parses with them. */
struct etmf_guess {
	struct etmf_unit unit;
	u64 sampled; /* bytes, from the first A-sync on; 0 if there is none */
	u64 parsed; /* of those, the ones between an A-sync and the next bad packet */
	u32 bad_packets;
	struct etmf_bytes sound; /* the longest stretch that parses, less what may be noise */
};

struct etmf_raw_layout {
	enum etmf_framing framing;
	size_t start; /* of the first whole frame */
	bool has_sync; /* if not, the framing is only likely, and start is not known */
	size_t sampled_at; /* counted from start: where an A-sync was found */
};

/* Returns 0 or -ENOMEM. free(sample->memory) releases it. */
int etmf_raw_sample__take(struct etmf_raw_sample *sample, enum etmf_framing framing, const u8 *data,
			  size_t size);
/* Returns 0, -ENOMEM, or -ENOMSG if there is neither an A-sync nor the look of frames. */
int etmf_raw_layout__detect(struct etmf_raw_layout *layout, struct etmf_bytes dump,
			    const struct etmf_raw_facts *facts);

/* The commonest values, under those that the user gave. */
void etmf_guess__assume(struct etmf_guess *guess, const struct etmf_raw_facts *facts);
/* Tries @hint first, if it is not NULL. Returns 0 or -ENOMEM. */
int etmf_guess__make(struct etmf_guess *guess, struct etmf_bytes stream,
		     const struct etmf_raw_facts *facts, const struct etmf_unit *hint);

/* What the packets of a sample show. */
struct etmf_raw_evidence {
	u32 kinds; /* a bit for each enum etmf_packet_type */
	bool context_ids, vmids, speculation;
};

/* These fill in the rest of @guess from its unit. The last returns 0 or -ENOMEM. */
void etmf_guess__parse_etm4(struct etmf_guess *guess, struct etmf_bytes stream,
			    struct etmf_raw_evidence *evidence);
int etmf_guess__parse_etm3(struct etmf_guess *guess, struct etmf_bytes stream);
/* Whether commits and cancels add up under @unit's greatest depth of speculation. */
bool etmf_speculation_adds_up(const struct etmf_unit *unit, struct etmf_bytes stream);
/* Returns the offset of the first A-sync of ETMv3 or PTM, or the size. */
size_t etmf_find_etm3_async(struct etmf_bytes stream);
bool etmf_is_stm(struct etmf_bytes stream);

struct etmf_trial {
	u64 decoded_bytes;
	u64 faults; /* gaps that wrong register values can cause */
	u64 missing; /* gaps where there was no code */
};

/* Decodes @stream against the code, with the checks on. Returns 0 or -errno. */
int etmf_trial__run(struct etmf_trial *trial, const struct etmf_unit *unit,
		    struct etmf_bytes stream, const struct etmf_locator *locator);

#endif /* ETMF_INPUT_RAW_DUMP_H */
