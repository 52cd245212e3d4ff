// SPDX-License-Identifier: GPL-2.0
/* Saves and restores whatever can be both read and written in a source's directory. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "coresight.h"

#define MAX_SETTINGS 384
#define MAX_SOURCES 4

struct settings {
	char source[PATH_SIZE];
	int count;
	struct setting {
		char file[32];
		int index; /* what its index file must hold, or -1 if it has none */
		char value[VALUE_SIZE];
	} list[MAX_SETTINGS];
};

/* Shared with the tests, each of which is a child process. */
static struct settings *kept;
static pid_t main_process;

static const char *index_file(const char *file)
{
	static const char *const families[][2] = {
		{ "addr_", "addr_idx" },      { "cntr", "cntr_idx" },
		{ "ctxid_pid", "ctxid_idx" }, { "res_", "res_idx" },
		{ "seq_event", "seq_idx" },   { "sshot_", "sshot_idx" },
		{ "vmid_val", "vmid_idx" },
	};

	for (size_t i = 0; i < sizeof(families) / sizeof(families[0]); i++)
		if (!strncmp(file, families[i][0], strlen(families[i][0])))
			return families[i][1];
	return NULL;
}

static int get_setting(const char *source, const char *file, char value[VALUE_SIZE])
{
	int err = get_text(source, file, value);
	char view[VALUE_SIZE];

	/* ETMv4 shows the last word of a range in another file. */
	if (!err && !strcmp(file, "addr_range") && !get_text(source, "addr_cmp_view", view))
		strncat(value, strstr(view, "exclude") ? " 1" : " 0",
			VALUE_SIZE - 1 - strlen(value));
	return err;
}

static void save(struct settings *settings, const char *source, const char *file, int index)
{
	struct setting *setting = &settings->list[settings->count];

	if (settings->count == MAX_SETTINGS || get_setting(source, file, setting->value))
		return;
	snprintf(setting->file, sizeof(setting->file), "%.31s", file);
	setting->index = index;
	settings->count++;
}

static void save_family(struct settings *settings, const char *source, const char *file)
{
	const char *selector = index_file(file);
	long long selected = get_hex(source, selector);

	/* The first two resource selectors are fixed. */
	for (int i = strcmp(selector, "res_idx") ? 0 : 2; !put(source, selector, "%x", i); i++)
		save(settings, source, file, i);
	put(source, selector, "%llx", selected);
}

static bool is_setting(DIR *dir, const char *file)
{
	struct stat status;

	return !fstatat(dirfd(dir), file, &status, 0) && S_ISREG(status.st_mode) &&
	       (status.st_mode & 0600) == 0600 && strcmp(file, "uevent") &&
	       strcmp(file, "enable_source") && strcmp(file, "mode");
}

/* mode comes first since it changes other settings, and the index files last. */
static void settings_save(struct settings *settings, const char *source)
{
	DIR *dir = opendir(source);
	struct dirent *entry;

	settings->count = 0;
	if (!dir)
		return;
	/* An older ETMv3 driver boots showing 0 for what is really 1, the value after a reset. */
	if (get_hex(source, "mode") || has_file(source, "trcidr") ||
	    has_file(source, "last_session"))
		save(settings, source, "mode", -1);
	while ((entry = readdir(dir))) {
		if (!is_setting(dir, entry->d_name) || strstr(entry->d_name, "_idx"))
			continue;
		if (index_file(entry->d_name))
			save_family(settings, source, entry->d_name);
		else
			save(settings, source, entry->d_name, -1);
	}
	rewinddir(dir);
	while ((entry = readdir(dir)))
		if (strstr(entry->d_name, "_idx"))
			save(settings, source, entry->d_name, -1);
	closedir(dir);
}

/*
 * Writing to an unused comparator would take it, so only what differs is written. res_idx starts
 * at 0, which it does not accept, and so is left at the last resource.
 */
static void settings_restore(const struct settings *settings, const char *source)
{
	char value[VALUE_SIZE];

	put(source, "reset", "1");
	for (int i = 0; i < settings->count; i++) {
		const struct setting *setting = &settings->list[i];

		if (setting->index >= 0)
			put(source, index_file(setting->file), "%x", setting->index);
		if (get_setting(source, setting->file, value) || strcmp(value, setting->value))
			put(source, setting->file, "%s", setting->value);
	}
}

bool settings_keep(const char *source)
{
	for (int i = 0; kept != MAP_FAILED && i < MAX_SOURCES; i++) {
		if (!kept[i].source[0]) {
			settings_save(&kept[i], source);
			snprintf(kept[i].source, PATH_SIZE, "%s", source);
		}
		if (!strcmp(kept[i].source, source))
			return true;
	}
	return false;
}

static __attribute__((constructor)) void make_room(void)
{
	main_process = getpid();
	kept = mmap(NULL, MAX_SOURCES * sizeof(*kept), PROT_READ | PROT_WRITE,
		    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static __attribute__((destructor)) void restore_all(void)
{
	if (getpid() != main_process || kept == MAP_FAILED)
		return;
	for (int i = 0; i < MAX_SOURCES && kept[i].source[0]; i++) {
		/* A test that timed out has had no teardown. */
		put(kept[i].source, "enable_source", "0");
		settings_restore(&kept[i], kept[i].source);
	}
}
