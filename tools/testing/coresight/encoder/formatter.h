/* SPDX-License-Identifier: GPL-2.0 */
/* The CoreSight formatter, which packs the bytes of several sources into frames. */
#ifndef GEN_FORMATTER_H
#define GEN_FORMATTER_H

#include "bytes.h"

#define GEN_FRAME_SIZE 16

/* Set the output, and zero the rest. */
struct gen_formatter {
	struct gen_bytes *out;
	unsigned int id_period; /* restate the ID in every Nth frame; 0 for never */
	uint8_t frame[GEN_FRAME_SIZE];
	unsigned int used;
	unsigned int frames;
	uint8_t id;
};

void gen_formatter__put(struct gen_formatter *formatter, uint8_t id, const void *data, size_t size);
/* Pads the last frame under ID 0. What follows states its ID again. */
void gen_formatter__flush(struct gen_formatter *formatter);
/* Flushes, then writes what Linux's drivers put where trace was lost. */
void gen_formatter__barrier(struct gen_formatter *formatter);

struct gen_port {
	unsigned int fsync_period; /* in frames; 0 for only before the first */
	unsigned int hsync_period; /* in half-words; 0 for never */
	bool dstream; /* cut into blocks of 512 bytes, each with a trailer */
};

/* Appends @frames to @out as a TPIU would send them. */
void gen_port__send(const struct gen_port *port, const struct gen_bytes *frames,
		    struct gen_bytes *out);

#endif /* GEN_FORMATTER_H */
