// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <traceevent/event-parse.h>

#include "core/util.h"
#include "input/sched_switch.h"

#define MAX_FORMAT_SIZE 65536

static size_t field_offset(struct tep_event *event, const char *name, int size)
{
	const struct tep_format_field *field = tep_find_field(event, name);

	return field && field->size == size && field->offset > 0 ? field->offset : 0;
}

static int read_fields(struct etmf_switch_format *format, struct tep_handle *tep, const char *text)
{
	struct tep_event *event = NULL;

	if (tep_parse_format(tep, &event, text, strlen(text), "sched") || !event)
		return -EINVAL;
	format->id = event->id;
	format->prev_tid = field_offset(event, "prev_pid", sizeof(s32));
	format->next_tid = field_offset(event, "next_pid", sizeof(s32));
	format->next_comm = field_offset(event, "next_comm", ETMF_COMM_MAX);
	format->known = format->prev_tid && format->next_tid;
	return format->known ? 0 : -EINVAL;
}

static int parse_format(struct etmf_switch_format *format, const u8 *text, size_t size)
{
	static const char name[] = "name: sched_switch\n", print[] = "print fmt:";
	struct tep_handle *tep;
	char *fields;
	const u8 *end;
	int err;

	if (size < strlen(name) || memcmp(text, name, strlen(name)) != 0)
		return 0;
	/* The print format is a C expression, and most of the work of parsing. We print nothing. */
	end = memmem(text, min_u64(size, MAX_FORMAT_SIZE), print, strlen(print));
	if (!end)
		return -EINVAL;
	if (asprintf(&fields, "%.*s%s \"\"\n", (int)(end - text), text, print) < 0)
		return -ENOMEM;
	tep = tep_alloc();
	err = tep ? read_fields(format, tep, fields) : -ENOMEM;
	tep_free(tep);
	free(fields);
	return err;
}

static int parse_formats(struct etmf_switch_format *format, struct etmf_cursor *cursor, bool wanted)
{
	int err = 0;

	for (u32 count = etmf_cursor__u32(cursor); count && !err; count--) {
		u64 size = etmf_cursor__u64(cursor);
		const u8 *text = etmf_cursor__take(cursor, size);

		if (!text)
			return -EINVAL;
		if (wanted)
			err = parse_format(format, text, size);
	}
	return cursor->overrun ? -EINVAL : err;
}

int etmf_switch_format__parse(struct etmf_switch_format *format, struct etmf_cursor *cursor)
{
	static const char magic[] = "\027\010Dtracing";
	const u8 *found = etmf_cursor__take(cursor, strlen(magic));
	int err;

	if (!found || memcmp(found, magic, strlen(magic)) != 0)
		return -EINVAL;
	/* The version; the byte order, the size of a long and of a page; two named headers. */
	etmf_cursor__string(cursor);
	etmf_cursor__take(cursor, 2 + sizeof(u32));
	for (int i = 0; i < 2; i++) {
		etmf_cursor__string(cursor);
		etmf_cursor__take(cursor, etmf_cursor__u64(cursor));
	}
	/* The formats of ftrace's own events, then those of each system. */
	err = parse_formats(format, cursor, false);
	for (u32 systems = etmf_cursor__u32(cursor); systems && !err; systems--)
		err = parse_formats(format, cursor, !strcmp(etmf_cursor__string(cursor), "sched"));
	return err;
}

bool etmf_switch_format__read(const struct etmf_switch_format *format,
			      const struct etmf_cursor *raw, struct etmf_sched_switch *fact)
{
	if (max_u64(format->prev_tid, format->next_tid) + sizeof(s32) > raw->left)
		return false;
	*fact = (struct etmf_sched_switch){ .prev_tid = (s32)load32(raw->next + format->prev_tid),
					    .next_tid = (s32)load32(raw->next + format->next_tid) };
	if (format->next_comm && format->next_comm + ETMF_COMM_MAX <= raw->left)
		fact->next_comm = (const char *)raw->next + format->next_comm;
	return true;
}
