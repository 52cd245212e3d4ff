// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <stdlib.h>

#include "auxtrace/stamp.h"

static int compare(const void *left, const void *right)
{
	const struct etmf_stamp *a = left, *b = right;

	if (a->moment != b->moment)
		return a->moment < b->moment ? -1 : 1;
	return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

void etmf_stamps__sort(void *items, size_t nr, size_t item_size)
{
	if (nr > 1)
		qsort(items, nr, item_size, compare);
}
