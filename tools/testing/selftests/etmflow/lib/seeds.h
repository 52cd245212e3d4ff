/* SPDX-License-Identifier: GPL-2.0 */
/* The seeds of a property test. ETMF_SEEDS=N tries more of them, and ETMF_SEED=N starts from another. */
#ifndef SEEDS_H
#define SEEDS_H

#include <stdint.h>
#include <stdlib.h>

static inline uint64_t from_environment(const char *name, uint64_t otherwise)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 0) : otherwise;
}

#define for_each_seed(seed, count)                                        \
	for (uint64_t seed = from_environment("ETMF_SEED", 1),            \
		      end = seed + from_environment("ETMF_SEEDS", count); \
	     seed < end; seed++)

#endif /* SEEDS_H */
