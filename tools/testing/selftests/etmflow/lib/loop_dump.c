// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "loop_dump.h"
#include "writer/script.h"

static const uint32_t code[] = {
	0x94000004, /* 00: bl   10 */
	0xf1000400, /* 04: subs x0, x0, #1 */
	0x54ffffc1, /* 08: b.ne 00 */
	0x14000000, /* 0c: b    . */
	0xd503201f, /* 10: nop */
	0xd65f03c0, /* 14: ret */
	0xd503207f, /* 18: wfi */
	0x17fffff9, /* 1c: b    00 */
};

static void write_file(const char *path, const void *data, size_t size)
{
	if (gen_bytes__write(&(struct gen_bytes){ (uint8_t *)data, size, size }, path))
		abort();
}

static void keep_message(void *context, enum etmf_level level, const char *text)
{
	struct loop_dump *dump = context;
	size_t length = strlen(dump->messages);

	snprintf(dump->messages + length, sizeof(dump->messages) - length, "%s\n", text);
	dump->nr_warnings += level == ETMF_LEVEL_WARNING;
}

void loop_dump__init(struct loop_dump *dump)
{
	*dump = (struct loop_dump){
		.trace_path = "/tmp/etmflow-trace-XXXXXX",
		.image_path = "/tmp/etmflow-image-XXXXXX",
		.opts = { .sz = sizeof(dump->opts),
			  .message = keep_message,
			  .message_context = dump },
	};
	if (close(mkstemp(dump->trace_path)) || close(mkstemp(dump->image_path)))
		abort();
	write_file(dump->image_path, code, sizeof(code));
}

void loop_dump__release(struct loop_dump *dump)
{
	unlink(dump->trace_path);
	unlink(dump->image_path);
	gen_bytes__release(&dump->trace);
}

void loop_dump__generate(struct loop_dump *dump, const char *script)
{
	char error[GEN_ERROR_SIZE];

	dump->trace.size = 0;
	if (!gen_script__run(script, NULL, &dump->trace, error)) {
		fprintf(stderr, "%s\n", error);
		abort();
	}
}

struct etmf_session *loop_dump__open(struct loop_dump *dump, size_t start, size_t size)
{
	dump->messages[0] = '\0';
	dump->nr_warnings = 0;
	/* Some file systems write a file out at once if it replaces what was truncated. */
	unlink(dump->trace_path);
	write_file(dump->trace_path, dump->trace.data + start, size);
	return etmf_session__open(dump->trace_path, &dump->opts);
}

static bool is_in_loop(const struct etmf_range *range)
{
	uint64_t start = range->start - LOOP_ADDRESS, end = range->end - LOOP_ADDRESS;

	return (start == 0x00 && end == 0x04) || (start == 0x10 && end == 0x18) ||
	       (start == 0x04 && end == 0x0c) || (start >= 0x18 && end <= 0x20);
}

struct loop_result loop_session__finish(struct etmf_session *session)
{
	struct loop_result result = { .stats.sz = sizeof(result.stats) };
	struct etmf_event event;

	while ((result.err = etmf_session__next(session, &event)) > 0) {
		if (event.type != ETMF_EVENT_RANGE)
			continue;
		result.instructions += event.range.instructions;
		result.instructions_of[event.trace_id] += event.range.instructions;
		result.stray_ranges += !is_in_loop(&event.range);
		result.last_tid = event.tid;
	}
	etmf_session__stats(session, &result.stats);
	for (int cause = 0; cause < ETMF_GAP_SLOTS; cause++)
		result.lost_bytes += result.stats.lost_bytes[cause];
	etmf_session__close(session);
	return result;
}

struct loop_result loop_dump__decode_part(struct loop_dump *dump, size_t start, size_t size)
{
	struct etmf_session *session = loop_dump__open(dump, start, size);

	if (!session)
		return (struct loop_result){ .err = -errno };
	if (etmf_session__add_image(session, dump->image_path, LOOP_ADDRESS))
		abort();
	return loop_session__finish(session);
}

struct loop_result loop_dump__decode(struct loop_dump *dump, const char *script)
{
	loop_dump__generate(dump, script);
	return loop_dump__decode_part(dump, 0, dump->trace.size);
}

bool loop_dump__said(const struct loop_dump *dump, const char *text)
{
	bool said = strstr(dump->messages, text);

	if (!said)
		fprintf(stderr, "# wanted \"%s\" in: %s\n", text, dump->messages);
	return said;
}
