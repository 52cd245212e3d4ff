// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "auxtrace/dump.h"
#include "auxtrace/packet_text.h"
#include "core/text.h"
#include "core/util.h"
#include "flow/opencsd.h"

/* The column is as wide as an A-sync. Longer packets push their meaning to the right. */
#define BYTES_COLUMN (3 * ETMF_ASYNC_SIZE)

struct dump;

/* The bytes of one source. */
struct stream {
	struct dump *dump;
	const struct etmf_source *source; /* NULL if it cannot be listed */
	const char *skip_reason;
	u8 id;
	bool synchronised;
	/* The bytes that are not yet listed, and where in the file each is. */
	ETMF_ARRAY(u8) bytes;
	ETMF_ARRAY(u64) offsets;
	u64 nr_before; /* bytes that came before those */
	u64 nr_skipped, skipped_from;

	struct etmf_parser parser;
	/* OpenCSD tells where a packet begins, so it is held until the next shows its end. */
	struct etmf_lister *lister;
	char held[256];
	bool held_is_bad;
};

struct dump {
	const struct etmf_fragment *fragment;
	FILE *out;
	bool for_perf;
	struct etmf_dump_totals *totals;
	struct stream *streams[ETMF_NR_TRACE_IDS];
};

static void put_columns(const struct dump *dump, u64 offset, int id, const u8 *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";
	char column[3 * ETMF_MAX_PACKET + 1], *at = column;

	for (size_t i = 0; i < size && i < ETMF_MAX_PACKET; i++) {
		*at++ = digits[bytes[i] >> 4];
		*at++ = digits[bytes[i] & 0xf];
		*at++ = ' ';
	}
	*at = '\0';
	if (id == ETMF_ID_NOT_YET_KNOWN)
		fprintf(dump->out, "%08" PRIx64 "  --  %-*s ", offset, BYTES_COLUMN, column);
	else
		fprintf(dump->out, "%08" PRIx64 "  %02x  %-*s ", offset, id, BYTES_COLUMN, column);
}

static void begin_line(const struct dump *dump, u64 offset, int id, const u8 *bytes, size_t size)
{
	if (dump->for_perf)
		fprintf(dump->out, "\tIdx:%" PRIu64 "; ID:%x;\t",
			offset - dump->fragment->file_offset, id == ETMF_ID_NOT_YET_KNOWN ? 0 : id);
	else
		put_columns(dump, offset, id, bytes, size);
}

static void put_unlisted(const struct dump *dump, u64 offset, int id, u64 size, const char *reason)
{
	if (!size)
		return;
	begin_line(dump, offset, id, NULL, 0);
	fprintf(dump->out, "(%" PRIu64 " byte%s: %s)\n", size, size == 1 ? "" : "s", reason);
	dump->totals->unlisted_bytes += size;
}

static void put_skipped(struct stream *stream)
{
	put_unlisted(stream->dump, stream->skipped_from, stream->id, stream->nr_skipped,
		     stream->skip_reason);
	stream->nr_skipped = 0;
}

static void consume(struct stream *stream, size_t size)
{
	size_t left = stream->bytes.nr - size;

	memmove(stream->bytes.at, stream->bytes.at + size, left);
	memmove(stream->offsets.at, stream->offsets.at + size, left * sizeof(u64));
	stream->bytes.nr = stream->offsets.nr = left;
	stream->nr_before += size;
}

static void skip(struct stream *stream, size_t size)
{
	if (!size)
		return;
	if (!stream->nr_skipped)
		stream->skipped_from = stream->offsets.at[0];
	stream->nr_skipped += size;
	consume(stream, size);
}

static void begin_packet(struct stream *stream, size_t size, bool is_bad)
{
	struct dump *dump = stream->dump;

	put_skipped(stream);
	begin_line(dump, stream->offsets.at[0], stream->id, stream->bytes.at, size);
	if (is_bad)
		dump->totals->bad_packets++;
	else
		dump->totals->packets++;
}

static void list_etm4(struct stream *stream)
{
	FILE *out = stream->dump->out;

	while (stream->bytes.nr) {
		struct etmf_packet packet;
		size_t size = stream->bytes.nr;

		if (!stream->synchronised) {
			size_t at = etmf_find_async(stream->bytes.at, size);

			stream->synchronised = at < size;
			skip(stream, at < size ? at : size - min_u64(size, ETMF_ASYNC_SIZE - 1));
			if (!stream->synchronised)
				return;
		}
		size = etmf_parser__next(&stream->parser, stream->bytes.at, stream->bytes.nr,
					 &packet);
		if (!size)
			return;
		stream->synchronised = packet.type != ETMF_PACKET_BAD;
		begin_packet(stream, size, !stream->synchronised);
		if (stream->dump->for_perf)
			etmf_packet__describe_like_opencsd(&packet, stream->bytes.at,
							   &stream->parser, out);
		else
			etmf_packet__describe(&packet, &stream->parser, out);
		fputc('\n', out);
		consume(stream, size);
	}
}

static void put_held(struct stream *stream, size_t size)
{
	if (!size || !stream->synchronised) {
		skip(stream, size);
		return;
	}
	begin_packet(stream, size, stream->held_is_bad);
	fprintf(stream->dump->out, "%s\n", stream->held);
	consume(stream, size);
}

static void take_opencsd_packet(void *context, u64 offset, const char *text, bool is_sync,
				bool is_bad)
{
	struct stream *stream = context;

	if (offset > stream->nr_before)
		put_held(stream, min_u64(offset - stream->nr_before, stream->bytes.nr));
	stream->synchronised |= is_sync;
	stream->held_is_bad = is_bad;
	snprintf(stream->held, sizeof(stream->held), "%s", text);
}

static int open_stream(struct dump *dump, unsigned int slot)
{
	const struct etmf_route *route = dump->fragment->route;
	const struct etmf_source *source = route->sources[slot];
	struct stream *stream = calloc(1, sizeof(*stream));

	if (!stream)
		return -ENOMEM;
	dump->streams[slot] = stream;
	stream->dump = dump;
	stream->id = source && route->framing == ETMF_FRAMING_NONE ? source->trace_id : slot;
	if (!source) {
		stream->skip_reason = slot == ETMF_ID_NOT_YET_KNOWN ? "before the first trace ID" :
								      "no source has this trace ID";
		return 0;
	}
	stream->skip_reason = source->unit.unsupported;
	if (stream->skip_reason)
		return 0;

	stream->skip_reason = "not synchronised";
	stream->source = source;
	stream->parser.unit = &source->unit;
	if (source->unit.protocol >= ETMF_PROTOCOL_ETM4)
		return 0;
	stream->lister = etmf_lister__new(&source->unit, take_opencsd_packet, stream);
	return stream->lister ? 0 : -ENOMEM;
}

static void close_streams(struct dump *dump)
{
	for (unsigned int slot = 0; slot < ETMF_NR_TRACE_IDS; slot++) {
		struct stream *stream = dump->streams[slot];

		if (!stream)
			continue;
		if (stream->lister) {
			etmf_lister__free(stream->lister);
			put_held(stream, stream->bytes.nr);
		} else if (stream->synchronised) {
			stream->skip_reason = "a packet that is cut short";
		}
		skip(stream, stream->bytes.nr);
		put_skipped(stream);
		free(stream->bytes.at);
		free(stream->offsets.at);
		free(stream);
		dump->streams[slot] = NULL;
	}
}

static int take_byte(struct dump *dump, unsigned int slot, u8 byte, size_t position)
{
	int err = dump->streams[slot] ? 0 : open_stream(dump, slot);
	struct stream *stream = dump->streams[slot];

	err = err ?: etmf_array__push(&stream->offsets, dump->fragment->file_offset + position);
	err = err ?: etmf_array__push(&stream->bytes, byte);
	if (err)
		return err;
	if (!stream->source)
		skip(stream, 1);
	else if (stream->lister)
		etmf_lister__feed(stream->lister, &byte, 1);
	else
		list_etm4(stream);
	return 0;
}

static int take_frame(struct dump *dump, const struct etmf_unpacked_frame *frame)
{
	struct stream *nameless = dump->streams[ETMF_ID_NOT_YET_KNOWN];
	int err = 0;

	for (unsigned int i = 0; !err && i < frame->nr; i++) {
		u8 id = frame->ids[i];

		if (nameless && id != ETMF_ID_NOT_YET_KNOWN)
			put_skipped(nameless);
		/* The other IDs are padding, and notices of flushes and triggers. */
		if (etmf_trace_id__is_source(id) || id == ETMF_ID_NOT_YET_KNOWN)
			err = take_byte(dump, id, frame->bytes[i], frame->positions[i]);
	}
	return err;
}

static int list_frames(struct dump *dump)
{
	const struct etmf_fragment *fragment = dump->fragment;
	struct etmf_deformatter deformatter;
	enum etmf_deformat_stop stop;
	int err;

	etmf_deformatter__init(&deformatter, fragment->route->framing, fragment->data,
			       fragment->size);
	do {
		u64 offset = fragment->file_offset + deformatter.position;
		struct etmf_unpacked_frame frame;

		stop = etmf_deformatter__step(&deformatter, &frame);
		if (stop != ETMF_DEFORMAT_BUDGET)
			close_streams(dump);
		put_unlisted(dump, offset, ETMF_ID_NOT_YET_KNOWN, deformatter.unaligned_bytes,
			     "not aligned to a frame");
		put_unlisted(dump, offset, ETMF_ID_NOT_YET_KNOWN, deformatter.cut_bytes,
			     "a frame that is cut short");
		deformatter.unaligned_bytes = 0;
		if (stop == ETMF_DEFORMAT_BARRIER) {
			begin_line(dump, offset, ETMF_ID_NOT_YET_KNOWN, NULL, 0);
			fputs("barrier: trace was lost here\n", dump->out);
		}
		err = take_frame(dump, &frame);
	} while (!err && stop != ETMF_DEFORMAT_END && !ferror(dump->out));
	return err;
}

static int list_fragment(const struct etmf_fragment *fragment, FILE *out, bool for_perf,
			 struct etmf_dump_totals *totals)
{
	struct etmf_dump_totals unwanted = {};
	struct dump dump = { .fragment = fragment,
			     .out = out,
			     .for_perf = for_perf,
			     .totals = totals ?: &unwanted };
	int err = 0;

	if (fragment->route->framing != ETMF_FRAMING_NONE)
		err = list_frames(&dump);
	else
		for (size_t i = 0; !err && i < fragment->size && !ferror(out); i++)
			err = take_byte(&dump, 0, fragment->data[i], i);
	close_streams(&dump);
	return err ?: ferror(out) ? -EIO : 0;
}

int etmf_fragment__dump_for_perf(const struct etmf_fragment *fragment, FILE *out)
{
	return list_fragment(fragment, out, true, NULL);
}

static void put_heading(const struct etmf_buffer *buffer, const struct etmf_fragment *fragment,
			FILE *out)
{
	char name[128];

	snprintf(name, sizeof(name), "%s", buffer->name ?: "trace");
	etmf_text__neutralise(name);
	fprintf(out, "# %s: %zu bytes at offset 0x%" PRIx64 ", %s\n", name, fragment->size,
		fragment->file_offset, etmf_framing__name(fragment->route->framing));
}

int etmf_capture__dump(const struct etmf_capture *capture, FILE *out,
		       struct etmf_dump_totals *totals)
{
	etmf_array__for_each(buffer, &capture->buffers) {
		etmf_array__for_each(fragment, &(*buffer)->fragments) {
			int err;

			put_heading(*buffer, fragment, out);
			err = list_fragment(fragment, out, false, totals);
			if (err)
				return err;
		}
	}
	return 0;
}
