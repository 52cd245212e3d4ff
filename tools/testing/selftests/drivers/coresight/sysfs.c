// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "coresight.h"

static int open_file(const char *dir, const char *file, int flags)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", dir, file);
	fd = open(path, flags);
	return fd < 0 ? -errno : fd;
}

bool has_file(const char *dir, const char *file)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", dir, file);
	return !access(path, F_OK);
}

int get_text(const char *dir, const char *file, char value[VALUE_SIZE])
{
	int fd = open_file(dir, file, O_RDONLY), err;
	ssize_t size;

	value[0] = '\0';
	if (fd < 0)
		return fd;
	size = read(fd, value, VALUE_SIZE - 1);
	err = size < 0 ? -errno : 0;
	close(fd);
	if (size > 0)
		value[size - (value[size - 1] == '\n')] = '\0';
	return err;
}

long long get_hex(const char *dir, const char *file)
{
	char value[VALUE_SIZE];
	int err = get_text(dir, file, value);

	return err ? err : strtoll(value, NULL, 16);
}

int put(const char *dir, const char *file, const char *format, ...)
{
	int fd = open_file(dir, file, O_WRONLY), err;
	char value[2 * VALUE_SIZE];
	va_list args;
	size_t size;

	if (fd < 0)
		return fd;
	va_start(args, format);
	vsnprintf(value, sizeof(value) - 1, format, args);
	va_end(args);
	size = strlen(value);
	value[size++] = '\n';
	err = write(fd, value, size) < 0 ? -errno : 0;
	close(fd);
	return err;
}

const char *name_of(const char *dir)
{
	return strrchr(dir, '/') + 1;
}
