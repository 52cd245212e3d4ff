/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The code of the kernel and its modules, from a copy of /proc/kcore or from vmlinux. */
#ifndef ETMF_INPUT_KERNEL_H
#define ETMF_INPUT_KERNEL_H

#include "input/elf.h"
#include "input/finder.h"

/* Zero it, then set the finder and the logger. */
struct etmf_kernel {
	struct etmf_finder *finder;
	const struct etmf_logger *logger;
	const char *release; /* as uname -r gives it, or NULL */
	const struct etmf_mapped_file *text; /* the record of the kernel itself, or NULL */

	struct etmf_elf kcore;
	const char *kallsyms_path;
	struct etmf_image vmlinux;
	bool is_64_bit;
};

void etmf_kernel__saw_file(struct etmf_kernel *kernel, const struct etmf_mapped_file *file);
/*
 * Looks for kcore_dir in @folder, which may be NULL. Failing that, looks for
 * vmlinux if the user gave one or the kernel was @traced, and adds its code.
 */
int etmf_kernel__open(struct etmf_kernel *kernel, struct etmf_recording *recording,
		      const char *folder, bool traced);
/* As map_file() of a recording. */
int etmf_kernel__map_file(struct etmf_kernel *kernel, const struct etmf_mapped_file *file,
			  struct etmf_mapping *mapping);
void etmf_kernel__release(struct etmf_kernel *kernel);

#endif /* ETMF_INPUT_KERNEL_H */
