// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace/pool.h"

static void *adopt(struct etmf_pool *pool, void *block)
{
	if (block && etmf_array__push(&pool->blocks, block)) {
		free(block);
		return NULL;
	}
	return block;
}

void *etmf_pool__alloc(struct etmf_pool *pool, size_t size)
{
	return adopt(pool, calloc(1, size ?: 1));
}

static u64 fnv1a(const char *text, size_t length)
{
	u64 hash = 0xcbf29ce484222325ULL;

	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (u8)text[i]) * 0x100000001b3ULL;
	return hash;
}

const char *etmf_pool__intern(struct etmf_pool *pool, const char *text, size_t limit)
{
	size_t length = strnlen(text, limit);
	u64 hash = fnv1a(text, length), clashes = 0;
	const char *copy;

	for (; (copy = etmf_hash__get_pointer(&pool->strings, hash, clashes)); clashes++)
		if (!strncmp(copy, text, length) && !copy[length])
			return copy;
	copy = adopt(pool, strndup(text, length));
	if (!copy || etmf_hash__set_pointer(&pool->strings, hash, clashes, copy))
		return NULL;
	return copy;
}

const char *etmf_pool__print(struct etmf_pool *pool, const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return length < 0 ? NULL : adopt(pool, text);
}

void etmf_pool__release(struct etmf_pool *pool)
{
	etmf_array__for_each(block, &pool->blocks)
		free(*block);
	free((void *)pool->blocks.at);
	etmf_hash__clear(&pool->strings);
	*pool = (struct etmf_pool){};
}
