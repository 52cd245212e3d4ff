// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>

#include "core/array.h"
#include "core/util.h"

/* @items points to a pointer of any type, so it is read and written as bytes. */
int etmf_array__grow(void *items, size_t *room, size_t wanted, size_t item_size)
{
	size_t new_room = max_u64(wanted, max_u64(*room * 2, 4));
	void *memory;

	memcpy(&memory, items, sizeof(memory));
	memory = reallocarray(memory, new_room, item_size);
	if (!memory)
		return -ENOMEM;
	memcpy(items, &memory, sizeof(memory));
	*room = new_room;
	return 0;
}
