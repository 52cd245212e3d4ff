// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "core/util.h"
#include "input/perf_code.h"

static bool is_anonymous(const char *name)
{
	static const char *const prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage", "/memfd:",
						"/SYSV",  "[anon",     "[heap]",	 "[stack" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

static int map_file(void *context, const struct etmf_mapped_file *file,
		    struct etmf_mapping *mapping)
{
	struct etmf_perf_code *code = context;

	if (file->kernel)
		return etmf_kernel__map_file(&code->kernel, file, mapping);
	if (is_anonymous(file->name)) {
		mapping->image = &code->anonymous;
		mapping->offset = mapping->start;
		/* A compiler maps its memory again at each mprotect(), and the code stays. */
		if (etmf_jitdumps__cover(&code->jitdumps, file->pid))
			mapping->end = mapping->start;
		return 0;
	}
	/* Some kernels report the address of the vDSO as its offset. */
	if (!strcmp(file->name, "[vdso]"))
		mapping->offset = 0;
	mapping->image = etmf_finder__image(&code->finder, file);
	return mapping->image ? 0 : -ENOMEM;
}

static int saw_file(void *context, const struct etmf_mapped_file *file)
{
	struct etmf_perf_code *code = context;

	etmf_kernel__saw_file(&code->kernel, file);
	if (code->input->config->images.nr && !file->kernel && etmf_array__push(&code->files, file))
		return -ENOMEM;
	return etmf_jitdumps__saw_file(&code->jitdumps, file);
}

void etmf_perf_code__init(struct etmf_perf_code *code, const struct etmf_input *input,
			  struct etmf_recording_opts *opts)
{
	code->input = input;
	code->finder.opts = &input->config->opts;
	code->kernel.finder = code->jitdumps.finder = &code->finder;
	code->kernel.logger = &input->capture->logger;
	code->anonymous = (struct etmf_image){
		.name = "//anon",
		.state = ETMF_IMAGE_MISSING,
		.problem = "the code was made as the program ran",
		.cure = "have its compiler write a jitdump, and keep jit-PID.dump where it was or under --symfs",
	};
	opts->map_file = map_file;
	opts->saw_file = saw_file;
	opts->context = code;
	opts->overlay = &code->overlay;
}

/* A file without an address stands in for the recorded file of its name or build id. */
static int offer_user_images(struct etmf_perf_code *code)
{
	const struct etmf_input_config *config = code->input->config;
	int err = etmf_user_images__open(&code->user_images, code->input, false);

	for (size_t i = 0; i < config->images.nr && !err; i++)
		if (config->images.at[i].address == ETMF_LINK_ADDRESS)
			err = etmf_finder__offer(&code->finder, config->images.at[i].path,
						 &code->user_images.files.at[i].file);
	for (size_t i = 0; i < code->files.nr && !err; i++)
		err = etmf_finder__match_offers(&code->finder, code->files.at[i]);
	return err;
}

/* Any other is in every process, at the address given or where it was linked to run. */
static int lay_user_images(struct etmf_perf_code *code)
{
	const struct etmf_input_config *config = code->input->config;
	const struct etmf_offer *offer = code->finder.given.at;

	for (size_t i = 0; i < config->images.nr; i++) {
		const struct etmf_user_image *given = &config->images.at[i];

		if (given->address == ETMF_LINK_ADDRESS) {
			if ((offer++)->taken || config->only_recorded_images)
				continue;
			etmf_note(
				&code->input->capture->logger,
				"no recorded file has the name or build id of %s: placing it at its link address",
				given->path);
		}
		etmf_array__for_each(mapping, &code->user_images.mappings)
			if (mapping->image == &code->user_images.files.at[i].image &&
			    etmf_space__map(&code->overlay, mapping))
				return -ENOMEM;
	}
	return 0;
}

static void check_symfs(const struct etmf_input *input)
{
	const char *symfs = input->config->opts.symfs;
	struct stat status;

	if (symfs && *symfs && (stat(symfs, &status) || !S_ISDIR(status.st_mode)))
		etmf_warn(&input->capture->logger, "--symfs: there is no folder %s", symfs);
}

int etmf_perf_code__open(struct etmf_perf_code *code, struct etmf_recording *recording,
			 const struct etmf_clock *clock, const char *folder, bool traces_kernel)
{
	check_symfs(code->input);
	return offer_user_images(code)							  ?:
		       etmf_kernel__open(&code->kernel, recording, folder, traces_kernel) ?:
		       lay_user_images(code)						  ?:
		       etmf_jitdumps__load(&code->jitdumps, recording, code->input->capture, clock);
}

void etmf_perf_code__release(struct etmf_perf_code *code)
{
	free((void *)code->files.at);
	etmf_space__release(&code->overlay);
	etmf_user_images__release(&code->user_images);
	etmf_jitdumps__release(&code->jitdumps);
	etmf_kernel__release(&code->kernel);
	etmf_finder__release(&code->finder);
}
