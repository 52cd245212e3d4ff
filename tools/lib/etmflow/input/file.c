// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "input/file.h"

int etmf_file__map_descriptor(struct etmf_file *file, int fd)
{
	struct stat status;
	void *data;

	*file = (struct etmf_file){};
	if (fstat(fd, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -ENODEV;
	if ((u64)status.st_size > SSIZE_MAX)
		return -EFBIG;
	if (!status.st_size)
		return 0;
	data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return -errno;
	*file = (struct etmf_file){ .data = data, .size = status.st_size };
	return 0;
}

int etmf_file__map(struct etmf_file *file, const char *path)
{
	/* A recorded path may name a FIFO on this host, which must not block us. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), err;

	if (fd < 0)
		return -errno;
	err = etmf_file__map_descriptor(file, fd);
	close(fd);
	return err;
}

void etmf_file__unmap(struct etmf_file *file)
{
	if (file->data)
		munmap((void *)file->data, file->size);
	*file = (struct etmf_file){};
}
