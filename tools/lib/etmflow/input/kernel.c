// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>
#include <unistd.h>

#include "core/util.h"
#include "input/kernel.h"

#define KERNEL_NAME "[kernel.kallsyms]"
/* No user address is as high. */
#define LOWEST_ADDRESS_64 0xff00000000000000ULL
#define LOWEST_ADDRESS_32 0xbf000000ULL

static bool is_kernel_text(const struct etmf_mapped_file *file)
{
	return !file->ksymbol && !strncmp(file->name, KERNEL_NAME, strlen(KERNEL_NAME));
}

void etmf_kernel__saw_file(struct etmf_kernel *kernel, const struct etmf_mapped_file *file)
{
	if (file->kernel && is_kernel_text(file))
		kernel->text = file;
}

static int open_kcore(struct etmf_kernel *kernel, const char *folder)
{
	struct etmf_pool *pool = &kernel->finder->pool;
	const char *path = etmf_pool__print(pool, "%s/kcore_dir/kcore", folder);
	const char *kallsyms = etmf_pool__print(pool, "%s/kcore_dir/kallsyms", folder);
	struct etmf_file file;
	int err = path && kallsyms ? etmf_file__map(&file, path) : -ENOMEM;

	if (err == -ENOENT)
		return 0;
	err = err					       ?:
		      etmf_finder__keep(kernel->finder, &file) ?:
		      etmf_elf__open(&kernel->kcore, file.data, file.size);
	if (err == -ENOMEM)
		return err;
	if (err) {
		etmf_warn(kernel->logger, "%s is not used: %s", path,
			  err == -ENOEXEC ? "it is not a whole ELF file" : strerror(-err));
		return 0;
	}
	kernel->kallsyms_path = access(kallsyms, R_OK) ? NULL : kallsyms;
	return 0;
}

static void search_vmlinux(const struct etmf_kernel *kernel, struct etmf_search *search)
{
	const char *symfs = kernel->finder->opts->symfs, *root = symfs ?: "";

	if (etmf_search__try_given(search))
		return;
	/* This host's kernel is taken only on the word of its build id. */
	if (symfs || search->wanted.size) {
		etmf_search__try(search, "%s/vmlinux", symfs ?: ".");
		etmf_search__try(search, "%s/boot/vmlinux", root);
	}
	if (kernel->release && (symfs || search->wanted.size)) {
		etmf_search__try(search, "%s/boot/vmlinux-%s", root, kernel->release);
		etmf_search__try(search, "%s/usr/lib/debug/boot/vmlinux-%s", root, kernel->release);
		etmf_search__try(search, "%s/lib/modules/%s/build/vmlinux", root, kernel->release);
		etmf_search__try(search, "%s/usr/lib/debug/lib/modules/%s/vmlinux", root,
				 kernel->release);
	}
	etmf_search__try_build_id(search, "elf");
}

/* How far KASLR moved the kernel. Its record names a symbol, and says where that was. */
static u64 find_slide(const struct etmf_kernel *kernel, const struct etmf_elf *elf)
{
	const struct etmf_mapped_file *text = kernel->text;
	const char *symbol = text ? text->name + strlen(KERNEL_NAME) : "";
	struct etmf_elf_extent section;
	u64 linked;

	/* simpleperf leaves the offset 0. Under kptr_restrict, so is the start. */
	if (!*symbol || !(text->offset ?: text->start))
		return 0;
	if (!etmf_elf__symbol(elf, symbol, &linked)) {
		if (!strcmp(symbol, "_stext") && etmf_elf__section(elf, ".text", &section))
			linked = section.address;
		else
			linked = elf->segments.nr ? elf->segments.at[0].address : 0;
	}
	return (text->offset ?: text->start) - linked;
}

static int add_vmlinux(struct etmf_kernel *kernel, struct etmf_recording *recording)
{
	struct etmf_elf elf = {};
	int err = etmf_elf__open(&elf, kernel->vmlinux.data, kernel->vmlinux.size);
	u64 slide = err ? 0 : find_slide(kernel, &elf);

	etmf_array__for_each(segment, &elf.segments) {
		struct etmf_mapping mapping = { .start = segment->address + slide,
						.end = segment->address + slide + segment->size,
						.offset = segment->offset,
						.image = &kernel->vmlinux };

		if (!err && segment->executable)
			err = etmf_recording__add_code(recording, ETMF_KERNEL_PID, 0, &mapping);
	}
	etmf_elf__close(&elf);
	return err;
}

static int open_vmlinux(struct etmf_kernel *kernel, struct etmf_recording *recording)
{
	const char *given = kernel->finder->opts->vmlinux;
	struct etmf_search search;
	int err = etmf_search__init(&search, kernel->finder, KERNEL_NAME, kernel->text);

	if (err)
		return err;
	search.needs_elf = true;
	search.name = "vmlinux";
	if (given)
		etmf_search__try(&search, "%s", given);
	else
		search_vmlinux(kernel, &search);
	etmf_search__finish(&search, &kernel->vmlinux);
	if (given && search.fit == ETMF_FIT_ABSENT)
		return etmf_fail(kernel->logger, -ENOENT, "--vmlinux: there is no file %s", given);
	if (given && search.fit == ETMF_FIT_UNUSABLE)
		return etmf_fail(kernel->logger, -ENOEXEC, "--vmlinux: %s %s", given, search.flaw);
	if (kernel->vmlinux.state != ETMF_IMAGE_READY)
		return 0;
	kernel->vmlinux.cure =
		"it may be another build; Linux also patches its code, and adds some: use perf record --kcore";
	return add_vmlinux(kernel, recording);
}

int etmf_kernel__open(struct etmf_kernel *kernel, struct etmf_recording *recording,
		      const char *folder, bool traced)
{
	const char *given = kernel->finder->opts->vmlinux;
	int err = folder ? open_kcore(kernel, folder) : 0;

	kernel->is_64_bit = etmf_recording__facts(recording)->is_64_bit;
	kernel->vmlinux = (struct etmf_image){
		.name = KERNEL_NAME,
		.kernel = true,
		.state = ETMF_IMAGE_MISSING,
		.cure = "pass the kernel with --vmlinux FILE, or record with perf record --kcore",
	};
	if (err)
		return err;
	if (kernel->kcore.segments.nr) {
		if (given)
			etmf_note(
				kernel->logger,
				"using the recording's kcore and not %s: it has the code as it ran",
				given);
		return 0;
	}
	return given || traced ? open_vmlinux(kernel, recording) : 0;
}

/* Narrows @mapping to what kcore has of it. */
static void read_from_kcore(const struct etmf_kernel *kernel, struct etmf_mapping *mapping)
{
	struct etmf_image *image = mapping->image;
	const struct etmf_elf_extent *best = NULL;

	etmf_array__for_each(segment, &kernel->kcore.segments)
		if (segment->address < mapping->end &&
		    segment->address + segment->size > mapping->start &&
		    (!best || segment->address < best->address))
			best = segment;
	if (!best)
		return;
	mapping->start = max_u64(mapping->start, best->address);
	mapping->end = min_u64(mapping->end, best->address + best->size);
	image->state = ETMF_IMAGE_READY;
	image->problem = NULL;
	image->cure =
		"the code changed after kcore was copied: record again, and leave static keys, probes and modules alone meanwhile";
	image->data = kernel->kcore.data + best->offset + (mapping->start - best->address);
	image->size = mapping->end - mapping->start;
	image->symbols.base = mapping->start;
	image->symbols.kallsyms_path = kernel->kallsyms_path;
}

static void describe_absent(const struct etmf_kernel *kernel, const struct etmf_mapped_file *file,
			    struct etmf_image *image)
{
	*image = (struct etmf_image){ .name = file->name,
				      .kernel = true,
				      .state = ETMF_IMAGE_MISSING,
				      .cure = "record with perf record --kcore" };
	if (kernel->kcore.segments.nr) {
		image->problem = "it is not in the recording's kcore";
		image->cure = "load it before perf record starts";
	} else if (file->ksymbol) {
		image->problem = "the kernel made this code as it ran";
	} else {
		/* In a .ko file, every call to another section or module points at itself. */
		image->problem = "a module's file does not hold its branch targets";
	}
}

int etmf_kernel__map_file(struct etmf_kernel *kernel, const struct etmf_mapped_file *file,
			  struct etmf_mapping *mapping)
{
	bool is_text = is_kernel_text(file);

	if (is_text && !mapping->start)
		mapping->start = file->offset		   ?:
					 kernel->is_64_bit ? LOWEST_ADDRESS_64 :
							     LOWEST_ADDRESS_32;
	if (is_text && kernel->vmlinux.state == ETMF_IMAGE_READY) {
		/* Its segments were added already. */
		mapping->end = mapping->start;
		return 0;
	}
	mapping->image = etmf_pool__alloc(&kernel->finder->pool, sizeof(*mapping->image));
	if (!mapping->image)
		return -ENOMEM;
	if (is_text)
		*mapping->image = kernel->vmlinux;
	else
		describe_absent(kernel, file, mapping->image);
	read_from_kcore(kernel, mapping);
	if (file->ksymbol)
		mapping->image->symbols = (struct etmf_symbol_source){ .only_symbol = file->name };
	return 0;
}

void etmf_kernel__release(struct etmf_kernel *kernel)
{
	etmf_elf__close(&kernel->kcore);
}
