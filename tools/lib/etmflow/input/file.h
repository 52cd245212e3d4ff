/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Files, mapped for reading. */
#ifndef ETMF_INPUT_FILE_H
#define ETMF_INPUT_FILE_H

#include "core/types.h"

struct etmf_file {
	const u8 *data; /* NULL if it is empty */
	size_t size;
};

/* These map a regular file. They return 0, -EISDIR, -ENODEV or another -errno, with no message. */
int etmf_file__map(struct etmf_file *file, const char *path);
int etmf_file__map_descriptor(struct etmf_file *file, int fd);
void etmf_file__unmap(struct etmf_file *file);

#endif /* ETMF_INPUT_FILE_H */
