/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * The code of one process, or of the kernel, through time. Its history is cut
 * into epochs, in each of which no address changes its meaning. So a mapping
 * that covers nothing needs no timing: it counts for the whole of its epoch.
 */
#ifndef ETMF_AUXTRACE_PROCESS_H
#define ETMF_AUXTRACE_PROCESS_H

#include "auxtrace/pool.h"
#include "auxtrace/recording.h"

enum etmf_change_type {
	ETMF_CHANGE_FILE, /* becomes CODE when the front end has been asked */
	ETMF_CHANGE_CODE,
	ETMF_CHANGE_POKE,
	ETMF_CHANGE_RESET, /* by exec, or by the fork that began the process */
};

struct etmf_change {
	u64 moment;
	enum etmf_change_type type;
	union {
		const struct etmf_mapped_file *file;
		struct etmf_mapping code;
		struct etmf_poke *poke;
		struct {
			struct etmf_process *parent; /* NULL after exec */
			size_t nr_inherited; /* of its changes */
		};
	};
};

struct etmf_epoch {
	u64 from;
	size_t nr_changes; /* of the process, up to the end of the epoch */
	struct etmf_space *space; /* NULL until the trace enters it */
};

/* A zeroed one has no code. */
struct etmf_process {
	ETMF_ARRAY(struct etmf_change) changes;
	ETMF_ARRAY(struct etmf_epoch) epochs;
	size_t nr_pokes;
	size_t nr_scanned; /* changes that have been sorted into epochs */
	struct etmf_space latest; /* after those, without pokes */
	size_t nr_replayed; /* trace mostly moves forwards, so a space is made from the one before */
	struct etmf_space replayed;
};

/* What the processes of a machine share. Zero it, then set the first two fields. */
struct etmf_space_store {
	const struct etmf_recording_opts *opts;
	struct etmf_pool *pool;
	ETMF_ARRAY(struct etmf_space *) spaces;
	size_t nr_mappings;
};

/* @bytes holds the old bytes, then the new. Returns NULL if out of memory. */
struct etmf_poke *etmf_poke__new(struct etmf_pool *pool, u64 address, const u8 *bytes,
				 size_t old_size, size_t new_size);

/* A change that is older than the one before takes effect with that one. */
int etmf_process__change(struct etmf_process *process, const struct etmf_change *change);
/* Gives the space at @moment, which has no .kernel, and the moment of the next one. */
int etmf_process__space(struct etmf_process *process, struct etmf_space_store *store, u64 moment,
			const struct etmf_space **space, u64 *until);
void etmf_process__release(struct etmf_process *process);
void etmf_space_store__release(struct etmf_space_store *store);

#endif /* ETMF_AUXTRACE_PROCESS_H */
