// SPDX-License-Identifier: GPL-2.0
#include "formatter.h"

/* The last byte of a frame holds one flag for each even byte before it. */
#define FLAGS (GEN_FRAME_SIZE - 1)
#define FRAME_SYNC 0x7fffffff
#define HALF_SYNC 0x7fff
#define DSTREAM_PAYLOAD 504

static void set_even(struct gen_formatter *formatter, unsigned int index, uint8_t byte, bool flag)
{
	formatter->frame[index] = byte;
	formatter->frame[FLAGS] &= ~(1U << index / 2);
	formatter->frame[FLAGS] |= flag << index / 2;
}

static void advance(struct gen_formatter *formatter)
{
	if (++formatter->used < FLAGS)
		return;
	gen_bytes__put(formatter->out, formatter->frame, GEN_FRAME_SIZE);
	formatter->used = 0;
	formatter->frames++;
}

static void put_data(struct gen_formatter *formatter, uint8_t byte)
{
	if (formatter->used & 1)
		formatter->frame[formatter->used] = byte;
	else
		set_even(formatter, formatter->used, byte & 0xfe, byte & 1);
	advance(formatter);
}

static void put_id(struct gen_formatter *formatter, uint8_t id)
{
	unsigned int even = formatter->used & ~1U;
	bool delayed = formatter->used & 1;

	/* An ID needs an even place: it swaps with the data there, and takes effect after it. */
	if (delayed)
		formatter->frame[even + 1] =
			formatter->frame[even] | (formatter->frame[FLAGS] >> even / 2 & 1);
	set_even(formatter, even, id << 1 | 1, delayed);
	formatter->id = id;
	advance(formatter);
}

static bool id_is_due(const struct gen_formatter *formatter)
{
	return !formatter->used && formatter->id_period &&
	       !(formatter->frames % formatter->id_period);
}

void gen_formatter__put(struct gen_formatter *formatter, uint8_t id, const void *data, size_t size)
{
	const uint8_t *bytes = data;

	for (size_t i = 0; i < size; i++) {
		if (id != formatter->id || id_is_due(formatter))
			put_id(formatter, id);
		put_data(formatter, bytes[i]);
	}
}

void gen_formatter__flush(struct gen_formatter *formatter)
{
	if (formatter->used)
		put_id(formatter, 0);
	while (formatter->used)
		put_data(formatter, 0);
	formatter->id = 0;
}

void gen_formatter__barrier(struct gen_formatter *formatter)
{
	gen_formatter__flush(formatter);
	for (int i = 0; i < 4; i++)
		gen_bytes__number(formatter->out, FRAME_SYNC, 4);
}

static void send_dstream(struct gen_bytes *stream, struct gen_bytes *out)
{
	if (stream->size % 4)
		gen_bytes__number(stream, HALF_SYNC, 2);
	while (stream->size % DSTREAM_PAYLOAD)
		gen_bytes__number(stream, FRAME_SYNC, 4);
	for (size_t block = 0; block < stream->size / DSTREAM_PAYLOAD; block++) {
		gen_bytes__put(out, stream->data + block * DSTREAM_PAYLOAD, DSTREAM_PAYLOAD);
		/* Decoders skip the trailer. This one counts as a real probe's does. */
		gen_bytes__number(out, 0, 4);
		gen_bytes__byte(out, 0x7e);
		gen_bytes__byte(out, block << 4);
		gen_bytes__byte(out, 0xfe - block);
		gen_bytes__byte(out, 0x0f);
	}
}

void gen_port__send(const struct gen_port *port, const struct gen_bytes *frames,
		    struct gen_bytes *out)
{
	size_t fsync_bytes = (size_t)port->fsync_period * GEN_FRAME_SIZE;
	struct gen_bytes stream = { 0 };

	for (size_t at = 0; at + 2 <= frames->size; at += 2) {
		if (!at || (fsync_bytes && !(at % fsync_bytes)))
			gen_bytes__number(&stream, FRAME_SYNC, 4);
		if (at && port->hsync_period && !(at / 2 % port->hsync_period))
			gen_bytes__number(&stream, HALF_SYNC, 2);
		gen_bytes__put(&stream, frames->data + at, 2);
	}
	if (port->dstream)
		send_dstream(&stream, out);
	else
		gen_bytes__put(out, stream.data, stream.size);
	gen_bytes__release(&stream);
}
