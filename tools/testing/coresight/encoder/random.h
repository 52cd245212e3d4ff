/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded random numbers, which are the same on every host. Any state is a good seed. */
#ifndef GEN_RANDOM_H
#define GEN_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

/* From 0 to @limit - 1. */
static inline uint32_t gen_random__below(uint64_t *state, uint32_t limit)
{
	uint64_t mixed = *state += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return (mixed >> 32) * limit >> 32;
}

/* Never true if @count is 0. */
static inline bool gen_random__one_in(uint64_t *state, uint32_t count)
{
	return count && !gen_random__below(state, count);
}

#endif /* GEN_RANDOM_H */
