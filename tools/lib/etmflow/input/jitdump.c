// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The format is in tools/perf/Documentation/jitdump-specification.txt. */
#include <elf.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "core/util.h"
#include "input/jitdump.h"

#define MAGIC 0x4a695444
#define HEADER_SIZE 40
#define FLAG_ARCH_TIMESTAMP 0x1
#define PREFIX_SIZE 16

enum {
	CODE_LOAD,
	CODE_MOVE
};

struct reader {
	struct etmf_pool *pool;
	struct etmf_recording *recording;
	const struct etmf_mapped_file *marker;
	struct etmf_clock clock;
	bool timed;
	struct etmf_hash functions; /* images, by code index */
};

int etmf_jitdumps__saw_file(struct etmf_jitdumps *dumps, const struct etmf_mapped_file *file)
{
	const char *name = strstr(file->name, "/jit-");

	if (file->kernel || !name || fnmatch("*/jit-[0-9]*.dump", name, 0) ||
	    etmf_hash__get(&dumps->seen, file->pid, (uintptr_t)file->name))
		return 0;
	return etmf_hash__set(&dumps->seen, file->pid, (uintptr_t)file->name, 1) ?:
		       etmf_array__push(&dumps->markers, file);
}

static int place(const struct reader *reader, struct etmf_image *image, u64 address, u64 time)
{
	struct etmf_mapping mapping = { .start = address,
					.end = address + image->size,
					.image = image };
	u64 moment = reader->timed ? etmf_clock__convert(&reader->clock, time) : 0;

	return etmf_recording__add_code(reader->recording, reader->marker->pid,
					max_u64(moment, reader->marker->moment), &mapping);
}

static int load_code(struct reader *reader, struct etmf_cursor *record, u64 time)
{
	u64 address = etmf_cursor__u64(record), size = etmf_cursor__u64(record);
	u64 index = etmf_cursor__u64(record);
	const char *name = etmf_cursor__string(record);
	const u8 *code = etmf_cursor__take(record, size);
	struct etmf_image *image;

	if (!code)
		return -EINVAL;
	image = etmf_pool__alloc(reader->pool, sizeof(*image));
	if (!image)
		return -ENOMEM;
	*image = (struct etmf_image){ .name = reader->marker->name,
				      .state = ETMF_IMAGE_READY,
				      .data = code,
				      .size = size,
				      .symbols.only_symbol = name };
	return etmf_hash__set_pointer(&reader->functions, index, 0, image) ?:
		       place(reader, image, address, time);
}

static int move_code(const struct reader *reader, struct etmf_cursor *record, u64 time)
{
	struct etmf_image *image;
	u64 address;

	etmf_cursor__u64(record); /* the old address */
	address = etmf_cursor__u64(record);
	etmf_cursor__u64(record); /* the size */
	image = etmf_hash__get_pointer(&reader->functions, etmf_cursor__u64(record), 0);
	return image && !record->overrun ? place(reader, image, address, time) : -EINVAL;
}

static int read_record(struct reader *reader, struct etmf_cursor *file)
{
	u32 type = etmf_cursor__u32(file), size = etmf_cursor__u32(file);
	u64 time = etmf_cursor__u64(file);
	struct etmf_cursor record = { .left = size - PREFIX_SIZE };

	record.next = size < PREFIX_SIZE ? NULL : etmf_cursor__take(file, record.left);
	if (!record.next)
		return -EINVAL;
	if (type != CODE_LOAD && type != CODE_MOVE)
		return 0;
	etmf_cursor__take(&record, 2 * sizeof(u32) + sizeof(u64)); /* pid, tid, vma */
	return type == CODE_LOAD ? load_code(reader, &record, time) :
				   move_code(reader, &record, time);
}

static bool is_arm_jitdump(const struct etmf_file *file)
{
	return file->size >= HEADER_SIZE && load32(file->data) == MAGIC &&
	       load32(file->data + 8) >= HEADER_SIZE &&
	       (load32(file->data + 12) == EM_AARCH64 || load32(file->data + 12) == EM_ARM);
}

static int read_dump(struct reader *reader, const struct etmf_file *file, const char *path,
		     const struct etmf_logger *logger)
{
	struct etmf_cursor cursor = { .next = file->data, .left = file->size };
	int err = 0;

	reader->clock.is_kernel_time = load64(file->data + 32) & FLAG_ARCH_TIMESTAMP;
	etmf_cursor__take(&cursor, load32(file->data + 8));
	while (!err && cursor.left)
		err = read_record(reader, &cursor);
	etmf_hash__clear(&reader->functions);
	if (err != -EINVAL)
		return err;
	etmf_warn(logger, "%s is cut short or damaged; using the functions before that", path);
	return 0;
}

static int load_dump(struct etmf_jitdumps *dumps, struct reader *reader,
		     const struct etmf_logger *logger)
{
	const struct etmf_mapped_file *marker = reader->marker;
	const char *symfs = dumps->finder->opts->symfs;
	const char *path = etmf_pool__print(reader->pool, "%s%s", symfs ?: "", marker->name);
	struct etmf_file file;
	int err = path ? etmf_file__map(&file, path) : -ENOMEM;

	if (err == -ENOENT && symfs) {
		path = etmf_pool__print(reader->pool, "%s%s", symfs, strrchr(marker->name, '/'));
		err = path ? etmf_file__map(&file, path) : -ENOMEM;
	}
	/* If the trace enters its code, the loss summary tells of a dump that is absent. */
	if (err)
		return err == -ENOMEM ? err : 0;
	err = etmf_finder__keep(dumps->finder, &file);
	if (err)
		return err;
	if (!is_arm_jitdump(&file)) {
		etmf_warn(logger, "%s is not used: it is not a jitdump of little-endian Arm", path);
		return 0;
	}
	return etmf_hash__set(&dumps->loaded, marker->pid, 0, 1) ?:
		       read_dump(reader, &file, path, logger);
}

int etmf_jitdumps__load(struct etmf_jitdumps *dumps, struct etmf_recording *recording,
			const struct etmf_capture *capture, const struct etmf_clock *clock)
{
	int err = 0;

	for (size_t i = 0; i < dumps->markers.nr && !err; i++) {
		struct reader reader = { .pool = &dumps->finder->pool,
					 .recording = recording,
					 .marker = dumps->markers.at[i],
					 .clock = *clock,
					 .timed = capture->moments_are_time };

		err = load_dump(dumps, &reader, &capture->logger);
	}
	return err;
}

bool etmf_jitdumps__cover(const struct etmf_jitdumps *dumps, s32 pid)
{
	return etmf_hash__get(&dumps->loaded, pid, 0);
}

void etmf_jitdumps__release(struct etmf_jitdumps *dumps)
{
	free((void *)dumps->markers.at);
	etmf_hash__clear(&dumps->seen);
	etmf_hash__clear(&dumps->loaded);
}
