/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Growable arrays. A zeroed one is empty; free(array.at) releases it. */
#ifndef ETMF_CORE_ARRAY_H
#define ETMF_CORE_ARRAY_H

#include "core/types.h"

#define ETMF_ARRAY(type)         \
	struct {                 \
		type *at;        \
		size_t nr, room; \
	}

int etmf_array__grow(void *items, size_t *room, size_t wanted, size_t item_size);

/* Makes room for @wanted items in all. Returns 0 or -ENOMEM. */
#define etmf_array__reserve(array, wanted) \
	((wanted) <= (array)->room ?       \
		 0 :                       \
		 etmf_array__grow(&(array)->at, &(array)->room, wanted, sizeof(*(array)->at)))

/* Appends a copy of an item. Returns 0 or -ENOMEM. */
#define etmf_array__push(array, ...)                    \
	(etmf_array__reserve(array, (array)->nr + 1) ?: \
		 ((array)->at[(array)->nr++] = (__VA_ARGS__), 0))

#define etmf_array__for_each(item, array)                  \
	for (__typeof__(*(array)->at) *item = (array)->at; \
	     item && item < (array)->at + (array)->nr; item++)

#endif /* ETMF_CORE_ARRAY_H */
