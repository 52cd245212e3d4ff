// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <stdlib.h>

#include "core/space.h"
#include "core/util.h"

/* The index of the first mapping that ends after @address. */
static size_t first_after(const struct etmf_space *space, u64 address)
{
	size_t low = 0, high = space->mappings.nr;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (space->mappings.at[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int etmf_space__map(struct etmf_space *space, const struct etmf_mapping *mapping)
{
	size_t first = first_after(space, mapping->start), past = first, nr_pieces = 0;
	struct etmf_mapping pieces[3], *all;
	int err;

	if (mapping->start >= mapping->end)
		return 0;
	err = etmf_array__reserve(&space->mappings, space->mappings.nr + 2);
	if (err)
		return err;
	all = space->mappings.at;
	while (past < space->mappings.nr && all[past].start < mapping->end)
		past++;

	if (first < past && all[first].start < mapping->start) {
		pieces[nr_pieces] = all[first];
		pieces[nr_pieces++].end = mapping->start;
	}
	pieces[nr_pieces++] = *mapping;
	if (first < past && all[past - 1].end > mapping->end) {
		pieces[nr_pieces] = all[past - 1];
		pieces[nr_pieces].offset += mapping->end - all[past - 1].start;
		pieces[nr_pieces++].start = mapping->end;
	}

	memmove(&all[first + nr_pieces], &all[past], (space->mappings.nr - past) * sizeof(*all));
	memcpy(&all[first], pieces, nr_pieces * sizeof(*all));
	space->mappings.nr += nr_pieces - (past - first);
	return 0;
}

void etmf_space__release(struct etmf_space *space)
{
	free(space->mappings.at);
	*space = (struct etmf_space){};
}

void etmf_space__find(const struct etmf_space *space, u64 address, struct etmf_mapping *found)
{
	struct etmf_mapping hole = { .end = UINT64_MAX };

	for (; space; space = space->kernel) {
		const struct etmf_mapping *all = space->mappings.at;
		size_t i = first_after(space, address);

		if (i < space->mappings.nr && all[i].start <= address) {
			*found = all[i];
			return;
		}
		if (i < space->mappings.nr)
			hole.end = min_u64(hole.end, all[i].start);
		if (i > 0)
			hole.start = max_u64(hole.start, all[i - 1].end);
	}
	*found = hole;
}

const u8 *etmf_mapping__read(const struct etmf_mapping *mapping, u64 address, u64 *available)
{
	u64 position = mapping->offset + (address - mapping->start);
	struct etmf_image *image = mapping->image;

	if (address < mapping->start || address >= mapping->end || !image ||
	    !etmf_image__open(image) || position >= image->size)
		return NULL;
	*available = min_u64(mapping->end - address, image->size - position);
	return image->data + position;
}
