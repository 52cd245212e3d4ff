/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What following calls needs to know of functions. Whoever has the symbols supplies it. */
#ifndef ETMF_SYNTH_ROUTINE_H
#define ETMF_SYNTH_ROUTINE_H

#include "flow/runs.h"

enum etmf_routine_flags {
	ETMF_ROUTINE_ENTRY = 1 << 0, /* the address is its first */
	ETMF_ROUTINE_NAMELESS = 1 << 1, /* no symbol says where it begins or ends */
	ETMF_ROUTINE_STUB = 1 << 2, /* of the PLT */
	ETMF_ROUTINE_SETJMP = 1 << 3, /* it may return a second time */
	ETMF_ROUTINE_OUTERMOST = 1 << 4, /* a program starts here */
};

struct etmf_routine {
	u32 function; /* the supplier's number for it; never 0 */
	/* The same as function, except that all the nameless code of a binary is one area. */
	u32 area;
	u64 end; /* the answer holds for the addresses up to here */
	u8 flags;
};

struct etmf_routine_finder {
	/*
	 * @entered says that @address was called, which is all that tells nameless
	 * functions apart. It is asked once or twice a block. Returns 0 or -errno.
	 */
	int (*find)(void *context, const struct etmf_region *region, u64 address, bool entered,
		    struct etmf_routine *routine);
	void *context;
};

#endif /* ETMF_SYNTH_ROUTINE_H */
