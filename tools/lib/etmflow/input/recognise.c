// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <strings.h>

#include "core/util.h"
#include "input/recognise.h"

#define TEXT_SAMPLE 4096

#define MAGIC(offset, bytes, advice)                     \
	{                                                \
		offset, sizeof(bytes) - 1, bytes, advice \
	}

static const struct {
	size_t offset, size;
	const char *bytes;
	const char *advice;
} magics[] = {
	MAGIC(0, "\177ELF",
	      "is an ELF file, not trace: pass the trace with -i, and this file with --image"),
	MAGIC(0, "\3757zXZ\0", "is compressed: unpack it with xz -d"),
	MAGIC(0, "\037\213\010", "is compressed: unpack it with gzip -d"),
	MAGIC(0, "\050\265\057\375", "is compressed: unpack it with zstd -d"),
	MAGIC(4, "1AY&SY", "is compressed: unpack it with bzip2 -d"),
	MAGIC(0, "\004\042\115\030", "is compressed: unpack it with lz4 -d"),
	MAGIC(0, "PK\003\004", "is a compressed archive: unpack it with unzip"),
	MAGIC(257, "ustar", "is an archive: unpack it with tar -xf"),
};

bool etmf_is_snapshot_index(const char *path)
{
	const char *slash = strrchr(path, '/');

	return !strcasecmp(slash ? slash + 1 : path, ETMF_SNAPSHOT_INDEX);
}

/* Trace has control bytes all through it, and mostly bytes with the top bit set. */
static bool is_text(const u8 *data, size_t size)
{
	size_t nr_high = 0;

	size = min_u64(size, TEXT_SAMPLE);
	for (size_t i = 0; i < size; i++) {
		if (data[i] < ' ' && (data[i] < '\t' || data[i] > '\r') && data[i] != '\033')
			return false;
		nr_high += data[i] >> 7;
	}
	return nr_high <= size / 8;
}

const char *etmf_why_not_trace(const u8 *data, size_t size)
{
	if (!size)
		return "is empty";
	for (size_t i = 0; i < ARRAY_SIZE(magics); i++)
		if (size >= magics[i].offset + magics[i].size &&
		    !memcmp(data + magics[i].offset, magics[i].bytes, magics[i].size))
			return magics[i].advice;
	if (is_text(data, size))
		return "is text, not trace: pass a perf.data, a snapshot folder or a binary dump";
	return NULL;
}
