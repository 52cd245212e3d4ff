// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <err.h>
#include <errno.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stage.h"
#include "writer/script.h"

#define BUILD_ID_SIZE 16

/* All of an ELF file that comes before its code. */
struct elf_head {
	Elf64_Ehdr header;
	Elf64_Phdr segments[2];
	Elf64_Shdr sections[4];
	Elf64_Sym symbols[2];
	struct {
		Elf64_Nhdr header;
		char name[4];
		uint8_t id[BUILD_ID_SIZE];
	} note;
	char strings[64];
};

void stage__write(const char *path, const struct gen_bytes *bytes)
{
	char folder[256];

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		snprintf(folder, sizeof(folder), "%.*s", (int)(slash - path), path);
		if (mkdir(folder, 0700) && errno != EEXIST)
			err(1, "%s", folder);
	}
	/* Some file systems flush a file that is written over, which is slow. */
	unlink(path);
	if (gen_bytes__write(bytes, path))
		errx(1, "cannot write %s", path);
}

static void describe_sections(struct elf_head *head, const struct stage_elf *elf)
{
	const Elf64_Phdr *code = &head->segments[0];

	snprintf(head->strings, sizeof(head->strings), "%c.text%c%s", 0, 0, elf->symbol ?: "code");
	head->sections[1] = (Elf64_Shdr){ .sh_name = 1,
					  .sh_type = elf->debug_only ? SHT_NOBITS : SHT_PROGBITS,
					  .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
					  .sh_addr = code->p_vaddr,
					  .sh_offset = code->p_offset,
					  .sh_size = code->p_filesz };
	head->sections[2] = (Elf64_Shdr){ .sh_type = SHT_SYMTAB,
					  .sh_offset = offsetof(struct elf_head, symbols),
					  .sh_size = sizeof(head->symbols),
					  .sh_link = 3,
					  .sh_info = 1,
					  .sh_entsize = sizeof(Elf64_Sym) };
	head->sections[3] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					  .sh_offset = offsetof(struct elf_head, strings),
					  .sh_size = sizeof(head->strings) };
	head->symbols[1] = (Elf64_Sym){ .st_name = sizeof(".text") + 1,
					.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
					.st_shndx = 1,
					.st_value = code->p_vaddr };
}

void stage__write_elf(const char *path, struct stage_elf elf)
{
	struct gen_bytes bytes = { 0 };
	struct elf_head *head = gen_bytes__extend(&bytes, STAGE_CODE_OFFSET);

	head->header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		.e_type = elf.type ?: ET_EXEC,
		.e_machine = elf.machine ?: EM_AARCH64,
		.e_version = EV_CURRENT,
		.e_phoff = offsetof(struct elf_head, segments),
		.e_shoff = offsetof(struct elf_head, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = elf.build_id ? 2 : 1,
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = GEN_COUNT(head->sections),
		.e_shstrndx = 3,
	};
	head->segments[0] = (Elf64_Phdr){ .p_type = PT_LOAD,
					  .p_flags = PF_R | PF_X,
					  .p_offset = STAGE_CODE_OFFSET,
					  .p_vaddr = elf.address ?: 0x1000,
					  .p_filesz = elf.instructions * 4,
					  .p_memsz = elf.instructions * 4 };
	head->segments[1] = (Elf64_Phdr){ .p_type = PT_NOTE,
					  .p_offset = offsetof(struct elf_head, note),
					  .p_filesz = sizeof(head->note),
					  .p_align = 4 };
	head->note.header = (Elf64_Nhdr){ sizeof("GNU"), BUILD_ID_SIZE, NT_GNU_BUILD_ID };
	memcpy(head->note.name, "GNU", sizeof("GNU"));
	memset(head->note.id, elf.build_id, BUILD_ID_SIZE);
	describe_sections(head, &elf);
	for (unsigned int i = 1; i < elf.instructions; i++)
		gen_bytes__number(&bytes, STAGE_NOP, 4);
	gen_bytes__number(&bytes, elf.last ?: STAGE_BRANCH, 4);
	stage__write(path, &bytes);
	gen_bytes__release(&bytes);
}

static void expand_statement(FILE *out, const char *statement)
{
	char first[128];
	int used;

	if (sscanf(statement, " map %127s %n", first, &used) == 1)
		fprintf(out, "mmap %s size=0x1000 offset=0x1000 start=%s;", first,
			statement + used);
	else if (sscanf(statement, " jump %127s", first) == 1)
		fprintf(out, "atoms E; address %s;", first);
	else if (sscanf(statement, " run %127s%n", first, &used) == 1)
		fprintf(out, "sync %s %s; atoms E; address %s;", first, statement + used, first);
	else
		fprintf(out, "%s;", statement);
}

void stage__run_script(const char *script, struct gen_bytes *bytes)
{
	char error[GEN_ERROR_SIZE], *copy = strdup(script), *rest = copy, *expanded;
	size_t size;
	FILE *out = open_memstream(&expanded, &size);

	if (!copy || !out)
		err(1, "script");
	while (rest)
		expand_statement(out, strsep(&rest, ";"));
	fclose(out);
	if (!gen_script__run(expanded, NULL, bytes, error))
		errx(1, "%s, in: %s", error, script);
	free(expanded);
	free(copy);
}

void stage__write_script(const char *path, const char *script)
{
	struct gen_bytes bytes = { 0 };

	stage__run_script(script, &bytes);
	stage__write(path, &bytes);
	gen_bytes__release(&bytes);
}

static void keep_message(void *context, enum etmf_level level, const char *text)
{
	static const char *const levels[] = { "error", "warning", "note" };
	struct stage *stage = context;

	stage__append(stage->messages, "%s: %s\n", levels[level], text);
}

void stage__enter(struct stage *stage)
{
	*stage = (struct stage){ .folder = P_tmpdir "/etmflow-stage-XXXXXX",
				 .opts = { .sz = sizeof(stage->opts),
					   .symfs = "root",
					   .message = keep_message,
					   .message_context = stage } };
	if (!mkdtemp(stage->folder) || chdir(stage->folder) || setenv("HOME", stage->folder, 1) ||
	    unsetenv("PERF_BUILDID_DIR"))
		err(1, "%s", stage->folder);
	stage__write_elf("root/a", (struct stage_elf){ .instructions = 2, .build_id = 0xaa });
	stage__write_elf("root/b", (struct stage_elf){ .instructions = 3, .build_id = 0xbb });
	stage__write_elf("root/c", (struct stage_elf){ .instructions = 4, .build_id = 0xcc });
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	return remove(path);
}

void stage__leave(struct stage *stage)
{
	nftw(stage->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put_field(struct stage *stage, const struct etmf_event *event, char letter)
{
	switch (letter) {
	case 'N':
		stage__append(stage->flow, "%u", event->range.instructions);
		break;
	case 'F':
		stage__append(stage->flow, "%s", event->range.file ?: "?");
		break;
	case 'C':
		stage__append(stage->flow, "%s", event->comm ?: "?");
		break;
	case 'P':
		stage__append(stage->flow, "%d", event->pid);
		break;
	case 'T':
		stage__append(stage->flow, "%d", event->tid);
		break;
	case 'U':
		stage__append(stage->flow, "%d", event->cpu);
		break;
	case 'L':
		stage__append(stage->flow, "%u", event->exception_level);
		break;
	case 'S':
		stage__append(stage->flow, "%" PRIu64, event->time);
		break;
	default:
		stage__append(stage->flow, "%c", letter);
	}
}

static void put_event(struct stage *stage, const struct etmf_event *event, const char *format)
{
	bool is_loss = event->type == ETMF_EVENT_GAP && event->gap.cause != ETMF_GAP_TRACE_OFF;

	if (!is_loss && event->type != ETMF_EVENT_RANGE)
		return;
	if (stage->flow[0])
		stage__append(stage->flow, " ");
	if (is_loss)
		stage__append(stage->flow, "[%s]", etmf_gap_cause__name(event->gap.cause));
	for (; !is_loss && *format; format++)
		put_field(stage, event, *format);
}

const char *stage__decode(struct stage *stage, const char *path, const char *format)
{
	struct etmf_session *session;
	struct etmf_event event;
	int got = 0;

	stage->flow[0] = stage->messages[0] = '\0';
	stage->stats = (struct etmf_stats){ .sz = sizeof(stage->stats) };
	session = etmf_session__open(path, &stage->opts);
	if (!session) {
		stage->error = -errno;
		return "error";
	}
	if (stage->image)
		got = etmf_session__add_image(session, stage->image, stage->image_address);
	while (got >= 0 && (got = etmf_session__next(session, &event)) > 0)
		put_event(stage, &event, format);
	stage->error = got;
	etmf_session__stats(session, &stage->stats);
	etmf_session__close(session);
	return got ? "error" : stage->flow;
}

const char *stage__play(struct stage *stage, const char *script, const char *format)
{
	stage__write_script("perf.data", script);
	return stage__decode(stage, "perf.data", format);
}

const char *stage__play_bytes(struct stage *stage, const struct gen_bytes *bytes,
			      const char *format)
{
	stage__write("perf.data", bytes);
	return stage__decode(stage, "perf.data", format);
}
