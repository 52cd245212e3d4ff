// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>

#include "auxtrace/process.h"
#include "auxtrace/stamp.h"
#include "core/util.h"

/* The bytes on one side of a poke. They go by the name and symbols of the code around them. */
struct patch {
	struct etmf_image image;
	struct etmf_image *around;
	u64 position; /* in that */
};

struct etmf_poke {
	u64 address;
	struct patch before;
	struct patch after;
	u8 bytes[];
};

static void load_patch(struct etmf_image *image)
{
	const struct patch *patch = (const struct patch *)image;

	image->state = ETMF_IMAGE_READY;
	if (!patch->around)
		return;
	etmf_image__open(patch->around);
	image->symbols = patch->around->symbols;
	image->symbols.base += patch->position;
}

struct etmf_poke *etmf_poke__new(struct etmf_pool *pool, u64 address, const u8 *bytes,
				 size_t old_size, size_t new_size)
{
	struct etmf_poke *poke = etmf_pool__alloc(pool, sizeof(*poke) + old_size + new_size);

	if (!poke)
		return NULL;
	poke->address = address;
	memcpy(poke->bytes, bytes, old_size + new_size);
	poke->before.image = (struct etmf_image){ .name = "[kernel.kallsyms]",
						  .kernel = true,
						  .load = load_patch,
						  .data = poke->bytes,
						  .size = old_size };
	poke->after.image = poke->before.image;
	poke->after.image.data += old_size;
	poke->after.image.size = new_size;
	return poke;
}

static void place_patch(struct patch *patch, const struct etmf_space *space, u64 address)
{
	struct etmf_mapping found;

	etmf_space__find(space, address, &found);
	if (!found.image)
		return;
	patch->around = found.image;
	patch->position = found.offset + (address - found.start);
	patch->image.name = found.image->name;
}

static int map_patch(struct etmf_space *space, u64 address, struct patch *patch)
{
	struct etmf_mapping mapping = { .start = address,
					.end = address + patch->image.size,
					.image = &patch->image };

	return etmf_space__map(space, &mapping);
}

int etmf_process__change(struct etmf_process *process, const struct etmf_change *change)
{
	struct etmf_change copy = *change;

	if (process->changes.nr)
		copy.moment = max_u64(copy.moment, etmf_array__last(&process->changes)->moment);
	/* Pass over a parent that has only what it inherited, so that long lines cost nothing. */
	if (copy.type == ETMF_CHANGE_RESET && copy.nr_inherited) {
		const struct etmf_change *last = &copy.parent->changes.at[copy.nr_inherited - 1];

		if (last->type == ETMF_CHANGE_RESET) {
			copy.parent = last->parent;
			copy.nr_inherited = last->nr_inherited;
		}
	}
	process->nr_pokes += copy.type == ETMF_CHANGE_POKE;
	return etmf_array__push(&process->changes, copy);
}

static int resolve(struct etmf_change *change, const struct etmf_space_store *store)
{
	const struct etmf_mapped_file *file = change->file;
	struct etmf_mapping mapping;
	int err;

	if (change->type != ETMF_CHANGE_FILE)
		return 0;
	mapping = (struct etmf_mapping){ .start = file->start,
					 .end = file->end,
					 .offset = file->kernel ? 0 : file->offset };
	err = store->opts->map_file(store->opts->context, file, &mapping);
	if (err)
		return err;
	change->type = ETMF_CHANGE_CODE;
	change->code = mapping;
	return 0;
}

/* @change is not a reset. */
static int apply(struct etmf_change *change, const struct etmf_space_store *store,
		 struct etmf_space *space)
{
	if (change->type == ETMF_CHANGE_POKE)
		return map_patch(space, change->poke->address, &change->poke->after);
	return resolve(change, store) ?: etmf_space__map(space, &change->code);
}

/* Fills @space with what the first @nr changes of @process leave. */
static int replay(struct etmf_process *process, size_t nr, const struct etmf_space_store *store,
		  struct etmf_space *space)
{
	ETMF_ARRAY(struct etmf_change *) newest_first = {};
	int err = 0;

	space->mappings.nr = 0;
	while (!err && process && nr) {
		struct etmf_change *change = &process->changes.at[--nr];

		if (change->type == ETMF_CHANGE_RESET) {
			process = change->parent;
			nr = change->nr_inherited;
		} else {
			err = etmf_array__push(&newest_first, change);
		}
	}
	while (!err && newest_first.nr)
		err = apply(newest_first.at[--newest_first.nr], store, space);
	free((void *)newest_first.at);
	return err;
}

/* Brings process->replayed to the state after the first @nr changes. */
static int seek(struct etmf_process *process, size_t nr, const struct etmf_space_store *store)
{
	size_t from = process->nr_replayed;
	bool afresh = nr < from;
	int err = 0;

	for (size_t i = from; i < nr && !afresh; i++)
		afresh = process->changes.at[i].type == ETMF_CHANGE_RESET;
	process->nr_replayed = nr;
	if (afresh)
		return replay(process, nr, store, &process->replayed);
	for (size_t i = from; i < nr && !err; i++)
		err = apply(&process->changes.at[i], store, &process->replayed);
	return err;
}

/* The image may be from any time, so text that is yet to be poked gets its old bytes. */
static int undo_later_pokes(const struct etmf_process *process, size_t nr_done,
			    struct etmf_space *space)
{
	int err = 0;

	for (size_t i = process->changes.nr; !err && process->nr_pokes && i-- > nr_done;) {
		struct etmf_poke *poke = process->changes.at[i].poke;
		struct etmf_mapping found;

		if (process->changes.at[i].type != ETMF_CHANGE_POKE)
			continue;
		etmf_space__find(space, poke->address, &found);
		if (found.image && found.image->name == poke->before.image.name)
			err = map_patch(space, poke->address, &poke->before);
	}
	return err;
}

/*
 * Linux maps these during an exec, before the program runs. They often land in a
 * hole of the loader, whose recorded mapping covers all its segments.
 */
static bool is_mapped_by_exec(const struct etmf_image *image)
{
	return image && (!strcmp(image->name, "[vdso]") || !strcmp(image->name, "[sigpage]"));
}

static bool replaces_code(const struct etmf_space *space, const struct etmf_mapping *mapping)
{
	struct etmf_mapping found;

	for (u64 address = mapping->start; address < mapping->end; address = found.end) {
		etmf_space__find(space, address, &found);
		if (found.image && (found.image != mapping->image ||
				    found.start - found.offset != mapping->start - mapping->offset))
			return true;
	}
	return false;
}

/* Applies the next change to process->latest. Returns 1 if it begins an epoch, 0 or -errno. */
static int scan_change(struct etmf_process *process, const struct etmf_space_store *store)
{
	struct etmf_change *change = &process->changes.at[process->nr_scanned];
	struct etmf_space *latest = &process->latest;
	bool replaces;
	int err;

	switch (change->type) {
	case ETMF_CHANGE_RESET:
		return replay(change->parent, change->nr_inherited, store, latest) ?:
			       process->nr_scanned > 0;
	case ETMF_CHANGE_POKE:
		place_patch(&change->poke->before, latest, change->poke->address);
		place_patch(&change->poke->after, latest, change->poke->address);
		return 1;
	default:
		err = resolve(change, store);
		if (err)
			return err;
		replaces = !is_mapped_by_exec(change->code.image) &&
			   replaces_code(latest, &change->code);
		return etmf_space__map(latest, &change->code) ?: replaces;
	}
}

static int scan(struct etmf_process *process, const struct etmf_space_store *store)
{
	if (!process->epochs.nr && etmf_array__push(&process->epochs, (struct etmf_epoch){}))
		return -ENOMEM;
	while (process->nr_scanned < process->changes.nr) {
		struct etmf_epoch next = {
			.from = process->changes.at[process->nr_scanned].moment
		};
		struct etmf_epoch *epoch = etmf_array__last(&process->epochs);
		int begins = scan_change(process, store);

		if (begins < 0)
			return begins;
		next.nr_changes = ++process->nr_scanned;
		if (begins && next.from > epoch->from) {
			if (etmf_array__push(&process->epochs, next))
				return -ENOMEM;
		} else {
			/* A space that was handed out stays as it is, and is succeeded. */
			epoch->nr_changes = next.nr_changes;
			epoch->space = NULL;
		}
	}
	return 0;
}

static int lay(const struct etmf_space *layer, struct etmf_space *space)
{
	int err = 0;

	for (size_t i = 0; layer && i < layer->mappings.nr && !err; i++)
		err = etmf_space__map(space, &layer->mappings.at[i]);
	return err;
}

static int build_space(struct etmf_process *process, struct etmf_space_store *store,
		       struct etmf_epoch *epoch)
{
	struct etmf_space *space = etmf_pool__alloc(store->pool, sizeof(*space));
	int err;

	if (!space || etmf_array__push(&store->spaces, space))
		return -ENOMEM;
	err = seek(process, epoch->nr_changes, store)			  ?:
		      lay(&process->replayed, space)			  ?:
		      undo_later_pokes(process, epoch->nr_changes, space) ?:
		      lay(store->opts->overlay, space);
	if (err)
		return err;
	store->nr_mappings += space->mappings.nr;
	if (store->nr_mappings > ETMF_MAX_MAPPINGS)
		return -E2BIG;
	epoch->space = space;
	return 0;
}

int etmf_process__space(struct etmf_process *process, struct etmf_space_store *store, u64 moment,
			const struct etmf_space **space, u64 *until)
{
	struct etmf_epoch *epoch;
	int err = scan(process, store);

	if (err)
		return err;
	epoch = etmf_array__at_moment(&process->epochs, moment);
	if (!epoch->space)
		err = build_space(process, store, epoch);
	*space = epoch->space;
	*until = epoch == etmf_array__last(&process->epochs) ? ETMF_NEVER : epoch[1].from;
	return err;
}

void etmf_process__release(struct etmf_process *process)
{
	free(process->changes.at);
	free(process->epochs.at);
	etmf_space__release(&process->latest);
	etmf_space__release(&process->replayed);
}

void etmf_space_store__release(struct etmf_space_store *store)
{
	etmf_array__for_each(space, &store->spaces)
		etmf_space__release(*space);
	free((void *)store->spaces.at);
}
