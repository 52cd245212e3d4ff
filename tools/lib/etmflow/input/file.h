/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Files, mapped for reading. */
#ifndef ETMF_INPUT_FILE_H
#define ETMF_INPUT_FILE_H

#include "core/types.h"

struct etmf_file {
	const u8 *data; /* NULL if it is empty */
	size_t size;
};

/* Maps a regular file. Returns 0 or -errno, with no message. */
int etmf_file__map(struct etmf_file *file, const char *path);
/* Takes a pipe or a device too, by way of a temporary file, so that memory stays flat. */
int etmf_file__map_stream(struct etmf_file *file, int fd);
void etmf_file__unmap(struct etmf_file *file);

#endif /* ETMF_INPUT_FILE_H */
