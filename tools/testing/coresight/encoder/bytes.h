/* SPDX-License-Identifier: GPL-2.0 */
/* A growing string of bytes. Generators are test tools: they abort if memory runs out. */
#ifndef GEN_BYTES_H
#define GEN_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GEN_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* All zero is empty. */
struct gen_bytes {
	uint8_t *data;
	size_t size;
	size_t capacity;
};

/* Appends @size zeros, and returns the first. */
void *gen_bytes__extend(struct gen_bytes *bytes, size_t size);
void gen_bytes__put(struct gen_bytes *bytes, const void *data, size_t size);
void gen_bytes__byte(struct gen_bytes *bytes, uint8_t byte);
/* The low @size bytes of @value, little-endian. */
void gen_bytes__number(struct gen_bytes *bytes, uint64_t value, unsigned int size);
/* Seven bits in each byte, under a bit that says whether more follow. */
void gen_bytes__varint(struct gen_bytes *bytes, uint64_t value);
/* As many groups of seven bits as reach the top bit of @changed. A ninth byte holds eight. */
void gen_bytes__timestamp(struct gen_bytes *bytes, uint64_t value, uint64_t changed);
/* Appends zeros up to a multiple of @alignment. */
void gen_bytes__align(struct gen_bytes *bytes, size_t alignment);
void gen_bytes__release(struct gen_bytes *bytes);

/* Both return 0 or -errno. Reading appends. The path "-" is standard input or output. */
int gen_bytes__read(struct gen_bytes *bytes, const char *path);
int gen_bytes__write(const struct gen_bytes *bytes, const char *path);

#endif /* GEN_BYTES_H */
