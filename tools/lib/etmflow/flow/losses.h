/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The account of trace that was not decoded. Bytes are those of sources, without framing. */
#ifndef ETMF_FLOW_LOSSES_H
#define ETMF_FLOW_LOSSES_H

#include "core/array.h"
#include "core/hash.h"
#include "core/image.h"

struct etmf_loss {
	u64 bytes;
	u64 gaps;
};

/* What was lost in one image, or, with no image, at addresses where nothing is mapped. */
struct etmf_image_loss {
	const struct etmf_image *image;
	struct etmf_loss missing;
	struct etmf_loss wrong;
	u64 first_address;
	const char *first_mismatch; /* how trace and code first disagreed, or NULL */
	u32 mismatch_sites; /* distinct addresses at which they did */
};

struct etmf_losses {
	struct etmf_loss by_cause[ETMF_GAP_SLOTS];
	ETMF_ARRAY(struct etmf_image_loss) images;
	struct etmf_hash image_index;
	struct etmf_hash mismatch_sites;
};

#endif /* ETMF_FLOW_LOSSES_H */
