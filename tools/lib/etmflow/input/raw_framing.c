// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Finds a dump's framing: the one under which most bytes parse as packets. */
#include <errno.h>
#include <stdlib.h>

#include "core/util.h"
#include "input/raw_dump.h"

/* So many bytes do not parse by chance. */
#define CONVINCING_BYTES 1024
#define CONVINCING_SYNCS 16

struct candidate {
	enum etmf_framing framing;
	size_t start;
};

struct verdict {
	s64 score;
	u64 disorder; /* all there is to go by if there is no A-sync */
	bool has_sync;
	bool convincing;
	bool looks_framed;
};

/* Returns the number of barriers. */
static size_t deformat_all(struct etmf_deformatter *deformatter)
{
	size_t budget = (deformatter->size / ETMF_FRAME_SIZE + 1) * ETMF_FRAME_SIZE;
	enum etmf_deformat_stop stop;
	size_t nr_barriers = 0;

	while ((stop = etmf_deformatter__run(deformatter, budget)) != ETMF_DEFORMAT_END)
		nr_barriers += stop == ETMF_DEFORMAT_BARRIER;
	return nr_barriers;
}

int etmf_raw_sample__take(struct etmf_raw_sample *sample, enum etmf_framing framing, const u8 *data,
			  size_t size)
{
	struct etmf_deformatter counting, copying;
	u8 *next;

	*sample = (struct etmf_raw_sample){};
	size = min_u64(size, ETMF_SAMPLE_SIZE);
	if (framing == ETMF_FRAMING_NONE) {
		sample->streams[0] = (struct etmf_bytes){ data, size };
		return 0;
	}
	next = sample->memory = malloc(size + (size_t)ETMF_NR_TRACE_IDS * ETMF_FRAME_SIZE);
	if (!next)
		return -ENOMEM;

	etmf_deformatter__init(&counting, framing, data, size);
	copying = counting;
	deformat_all(&counting);
	sample->padding_bytes = counting.dropped[0];
	sample->stray_bytes = counting.unaligned_bytes;
	for (unsigned int id = 1; id < ETMF_NR_TRACE_IDS; id++) {
		if (!etmf_trace_id__is_source(id) && id != ETMF_ID_NOT_YET_KNOWN) {
			sample->stray_bytes += counting.dropped[id];
			continue;
		}
		sample->streams[id] = (struct etmf_bytes){ next, counting.dropped[id] };
		copying.out[id] = next;
		next += counting.dropped[id] + ETMF_FRAME_SIZE;
	}
	deformat_all(&copying);
	return 0;
}

/* Read as frames, anything else has half of its even bytes for IDs, and all sorts of them. */
static struct verdict judge_by_ids(const struct etmf_raw_sample *sample, size_t size)
{
	u64 nr_ids = sample->padding_bytes > 0, bytes = sample->padding_bytes;

	for (unsigned int id = 1; etmf_trace_id__is_source(id); id++) {
		nr_ids += sample->streams[id].size > 0;
		bytes += sample->streams[id].size;
	}
	return (struct verdict){
		.disorder = nr_ids * ETMF_FRAME_SIZE + sample->stray_bytes,
		.looks_framed = nr_ids && nr_ids <= 64 && bytes / nr_ids >= 32 &&
				sample->stray_bytes <= size / 32,
	};
}

/* Only the start of a long stream is parsed, and it must not lose to many scraps for that. */
static u64 project(const struct etmf_guess *guess, struct etmf_bytes stream)
{
	return guess->parsed * max_u64(guess->sampled, stream.size - etmf_find_etm3_async(stream)) /
	       guess->sampled;
}

static int judge(struct verdict *verdict, struct candidate candidate, struct etmf_bytes window,
		 const struct etmf_raw_facts *facts)
{
	struct etmf_raw_sample sample;
	size_t skip = min_u64(candidate.start, window.size);
	int err = etmf_raw_sample__take(&sample, candidate.framing, window.data + skip,
					window.size - skip);
	struct etmf_guess guess, hint = {};
	u64 parsed = 0, projected = 0, bad_packets = 0;

	*verdict = judge_by_ids(&sample, window.size);
	for (unsigned int id = 0; !err && id < ETMF_NR_TRACE_IDS; id++) {
		if (etmf_is_stm(sample.streams[id])) {
			verdict->has_sync = true;
			parsed += sample.streams[id].size;
			projected += sample.streams[id].size;
			continue;
		}
		err = etmf_guess__make(&guess, sample.streams[id], facts,
				       hint.sampled ? &hint.unit : NULL);
		if (!guess.sampled)
			continue;
		verdict->has_sync = true;
		parsed += guess.parsed;
		projected += project(&guess, sample.streams[id]);
		bad_packets += guess.bad_packets;
		hint = guess;
	}
	verdict->score = (s64)projected - (s64)bad_packets * 8;
	verdict->convincing = !bad_packets && !sample.stray_bytes && parsed >= CONVINCING_BYTES;
	free(sample.memory);
	return err;
}

/* Counts runs of frame syncs, but not those in fours: frames in memory have them as barriers. */
static size_t count_port_syncs(struct etmf_bytes window)
{
	const u8 *at = window.data, *end = at + window.size;
	const u32 sync = ETMF_FRAME_SYNC;
	size_t nr_runs = 0;

	while ((at = memmem(at, end - at, &sync, sizeof(sync)))) {
		unsigned int nr = 0;

		for (; end - at >= 4 && load32(at) == sync; at += 4)
			nr++;
		nr_runs += nr % 4 != 0;
	}
	return nr_runs;
}

/* How often a frame sync is out of step with the frames before it. */
static size_t count_slips(enum etmf_framing framing, struct etmf_bytes window)
{
	struct etmf_deformatter deformatter;

	etmf_deformatter__init(&deformatter, framing, window.data, window.size);
	return deformat_all(&deformatter);
}

/* The likeliest first, since it wins a tie. */
static size_t list_candidates(struct candidate *candidates, struct etmf_bytes window)
{
	size_t nr = 0, nr_syncs = count_port_syncs(window);

	if (nr_syncs) {
		size_t plain = count_slips(ETMF_FRAMING_PORT, window);
		size_t dstream = count_slips(ETMF_FRAMING_DSTREAM, window);

		candidates[nr++] = (struct candidate){ dstream < plain ? ETMF_FRAMING_DSTREAM :
									 ETMF_FRAMING_PORT,
						       0 };
		if (dstream == plain)
			candidates[nr++] = (struct candidate){ ETMF_FRAMING_DSTREAM, 0 };
		/* Syncs that keep step are proof, even where a poor signal has spoilt the packets. */
		if (nr_syncs >= CONVINCING_SYNCS && min_u64(plain, dstream) <= nr_syncs / 8)
			return nr;
	}
	candidates[nr++] = (struct candidate){ ETMF_FRAMING_MEMORY, 0 };
	candidates[nr++] = (struct candidate){ ETMF_FRAMING_NONE, 0 };
	for (size_t start = 1; start < ETMF_FRAME_SIZE; start++)
		candidates[nr++] = (struct candidate){ ETMF_FRAMING_MEMORY, start };
	if (!nr_syncs)
		candidates[nr++] = (struct candidate){ ETMF_FRAMING_PORT, 0 };
	return nr;
}

static bool is_better(const struct verdict *verdict, const struct verdict *best)
{
	if (best->has_sync)
		return verdict->has_sync && verdict->score > best->score;
	/* Frames read wrongly can leave what looks like an A-sync, with little after it. */
	if (verdict->has_sync)
		return !best->looks_framed || verdict->looks_framed || verdict->score >= 0;
	return verdict->looks_framed && (!best->looks_framed || verdict->disorder < best->disorder);
}

static int try_window(struct etmf_raw_layout *layout, struct verdict *best,
		      struct etmf_bytes window, const struct etmf_raw_facts *facts)
{
	struct candidate candidates[ETMF_FRAME_SIZE + 3];
	size_t nr = list_candidates(candidates, window);

	for (size_t i = 0; i < nr && !best->convincing; i++) {
		struct verdict verdict;
		int err = judge(&verdict, candidates[i], window, facts);

		if (err)
			return err;
		if (!is_better(&verdict, best))
			continue;
		*best = verdict;
		layout->framing = candidates[i].framing;
		layout->start = candidates[i].start;
	}
	return 0;
}

/* However it is framed, an A-sync leaves some zeros in a row, and a byte with only bit 7. */
static bool may_hold_sync(struct etmf_bytes window)
{
	static const u8 zeros[2];

	return memmem(window.data, window.size, zeros, sizeof(zeros)) &&
	       memchr(window.data, 0x80, window.size);
}

int etmf_raw_layout__detect(struct etmf_raw_layout *layout, struct etmf_bytes dump,
			    const struct etmf_raw_facts *facts)
{
	struct etmf_raw_facts by_parsing = *facts;
	struct verdict best = {};

	by_parsing.locator = NULL;
	by_parsing.roughly = true;
	*layout = (struct etmf_raw_layout){};
	/* Windows overlap, so that one holds the A-sync and enough after it. */
	for (size_t at = 0; at < dump.size; at += ETMF_SAMPLE_SIZE - ETMF_SAMPLE_SIZE / 8) {
		struct etmf_bytes window = { dump.data + at,
					     min_u64(dump.size - at, ETMF_SAMPLE_SIZE) };
		int err = !at || may_hold_sync(window) ?
				  try_window(layout, &best, window, &by_parsing) :
				  0;

		if (err)
			return err;
		if (best.has_sync) {
			layout->has_sync = true;
			layout->sampled_at = at;
			return 0;
		}
	}
	return best.looks_framed ? 0 : -ENOMSG;
}
