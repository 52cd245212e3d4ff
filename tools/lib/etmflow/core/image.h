/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* An image is the immutable bytes of one file or memory dump. */
#ifndef ETMF_CORE_IMAGE_H
#define ETMF_CORE_IMAGE_H

#include "core/types.h"

enum etmf_image_state {
	ETMF_IMAGE_UNOPENED, /* load() runs when the trace first enters it */
	ETMF_IMAGE_READY,
	ETMF_IMAGE_MISSING,
	ETMF_IMAGE_WRONG, /* a file was found, but is not the one that ran */
};

/* Where the names of an image's functions are. All zero if it has none. */
struct etmf_symbol_source {
	const char *elf_path;
	/*
	 * Added to a position in the image, gives the offset in the ELF file; for
	 * kallsyms, the address.
	 */
	u64 base;
	const char *kallsyms_path;
	/* Named code that is not an ELF file, such as one function of a jitdump. */
	const char *only_symbol;
};

struct etmf_image {
	/* Set by its owner, who frees it after the capture. */
	const char *name; /* the path as recorded, or "[kernel.kallsyms]" */
	bool kernel;
	enum etmf_image_state state;
	void (*load)(struct etmf_image *image); /* sets state and what follows */
	const u8 *data;
	size_t size;
	const char *problem; /* why it is missing or wrong: "build id 4f1c..., recorded 9a02..." */
	const char *cure; /* "pass the target's files with --symfs DIR" */
	struct etmf_symbol_source symbols;
};

static inline bool etmf_image__open(struct etmf_image *image)
{
	if (image->state == ETMF_IMAGE_UNOPENED)
		image->load(image);
	return image->state == ETMF_IMAGE_READY;
}

#endif /* ETMF_CORE_IMAGE_H */
