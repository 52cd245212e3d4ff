// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bytes.h"

void *gen_bytes__extend(struct gen_bytes *bytes, size_t size)
{
	size_t old_size = bytes->size;

	if (!bytes->data || size > bytes->capacity - old_size) {
		bytes->capacity = 2 * (old_size + size) + 64;
		bytes->data = realloc(bytes->data, bytes->capacity);
		if (!bytes->data)
			abort();
	}
	bytes->size += size;
	return memset(bytes->data + old_size, 0, size);
}

void gen_bytes__put(struct gen_bytes *bytes, const void *data, size_t size)
{
	if (size)
		memcpy(gen_bytes__extend(bytes, size), data, size);
}

void gen_bytes__byte(struct gen_bytes *bytes, uint8_t byte)
{
	gen_bytes__put(bytes, &byte, 1);
}

void gen_bytes__number(struct gen_bytes *bytes, uint64_t value, unsigned int size)
{
	for (; size; size--, value >>= 8)
		gen_bytes__byte(bytes, value);
}

void gen_bytes__varint(struct gen_bytes *bytes, uint64_t value)
{
	for (; value > 0x7f; value >>= 7)
		gen_bytes__byte(bytes, value | 0x80);
	gen_bytes__byte(bytes, value);
}

void gen_bytes__timestamp(struct gen_bytes *bytes, uint64_t value, uint64_t changed)
{
	unsigned int groups = 0;

	for (; groups < 8 && changed > 0x7f; groups++, value >>= 7, changed >>= 7)
		gen_bytes__byte(bytes, value | 0x80);
	gen_bytes__byte(bytes, groups == 8 ? value : value & 0x7f);
}

void gen_bytes__align(struct gen_bytes *bytes, size_t alignment)
{
	gen_bytes__extend(bytes, (alignment - bytes->size % alignment) % alignment);
}

void gen_bytes__release(struct gen_bytes *bytes)
{
	free(bytes->data);
	*bytes = (struct gen_bytes){ 0 };
}

int gen_bytes__read(struct gen_bytes *bytes, const char *path)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "rb") : stdin;
	uint8_t chunk[4096];
	size_t size;
	int err;

	if (!file)
		return -errno;
	while ((size = fread(chunk, 1, sizeof(chunk), file)))
		gen_bytes__put(bytes, chunk, size);
	err = ferror(file) ? -errno : 0;
	if (file != stdin)
		fclose(file);
	return err;
}

int gen_bytes__write(const struct gen_bytes *bytes, const char *path)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "wb") : stdout;
	int err = 0;

	if (!file)
		return -errno;
	if ((bytes->size && fwrite(bytes->data, bytes->size, 1, file) != 1) || fflush(file))
		err = -errno;
	if (file != stdout)
		fclose(file);
	return err;
}
