/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* An address space: which image is where, during one stretch of time. */
#ifndef ETMF_CORE_SPACE_H
#define ETMF_CORE_SPACE_H

#include "core/array.h"
#include "core/image.h"

struct etmf_mapping {
	u64 start;
	u64 end; /* exclusive */
	u64 offset; /* the position in the image of start */
	struct etmf_image *image;
};

/* A zeroed space is empty. It must not change once a decoder has been given it. */
struct etmf_space {
	ETMF_ARRAY(struct etmf_mapping) mappings; /* sorted and disjoint */
	const struct etmf_space *kernel; /* searched where this one has nothing */
};

/* Covers what was mapped there before. Returns 0 or -ENOMEM. */
int etmf_space__map(struct etmf_space *space, const struct etmf_mapping *mapping);
void etmf_space__release(struct etmf_space *space);

/* Where nothing is mapped, @found is the hole around @address, with no image. */
void etmf_space__find(const struct etmf_space *space, u64 address, struct etmf_mapping *found);

/* Returns the code at @address and how much follows in @mapping, or NULL. Opens the image. */
const u8 *etmf_mapping__read(const struct etmf_mapping *mapping, u64 address, u64 *available);

#endif /* ETMF_CORE_SPACE_H */
