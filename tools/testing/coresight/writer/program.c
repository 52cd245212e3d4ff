// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <gelf.h>
#include <string.h>

#include "writer/program.h"

static void read_segments(struct gen_program *program, Elf *elf)
{
	bool first = true;
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;
		if (first)
			program->first_page = header.p_vaddr & ~(uint64_t)0xfff;
		first = false;
		if ((header.p_flags & PF_X) && !program->code.size)
			program->code = (struct gen_segment){ header.p_vaddr, header.p_offset,
							      header.p_filesz };
	}
}

static void read_symbols(struct gen_program *program, Elf *elf, Elf_Data *data, size_t strings)
{
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(data, i, &entry); i++) {
		/* The name lies in the file's bytes, which outlive @elf. */
		struct gen_symbol symbol = { elf_strptr(elf, strings, entry.st_name),
					     entry.st_value };

		if (symbol.name && entry.st_shndx != SHN_UNDEF)
			gen_bytes__put(&program->symbols, &symbol, sizeof(symbol));
	}
}

static void read_build_id(struct gen_program *program, Elf_Data *data)
{
	size_t at = 0, name, value;
	GElf_Nhdr note;

	while ((at = gelf_getnote(data, at, &note, &name, &value))) {
		if (note.n_type != NT_GNU_BUILD_ID ||
		    note.n_descsz > sizeof(program->build_id.bytes))
			continue;
		memcpy(program->build_id.bytes, (char *)data->d_buf + value, note.n_descsz);
		program->build_id.size = note.n_descsz;
	}
}

int gen_program__read(struct gen_program *program, const char *path)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	Elf *elf;
	int err;

	*program = (struct gen_program){ 0 };
	err = gen_bytes__read(&program->file, path);
	if (err)
		return err;
	elf_version(EV_CURRENT);
	elf = elf_memory((char *)program->file.data, program->file.size);
	if (elf_kind(elf) != ELF_K_ELF) {
		elf_end(elf);
		return -ENOEXEC;
	}
	program->aarch32 = gelf_getclass(elf) == ELFCLASS32;
	read_segments(program, elf);
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			read_symbols(program, elf, elf_getdata(section, NULL), header.sh_link);
		else if (header.sh_type == SHT_NOTE)
			read_build_id(program, elf_getdata(section, NULL));
	}
	elf_end(elf);
	return 0;
}

/* The mapping symbols $a, $t and $d say what follows them. */
static bool is_t32(const struct gen_program *program, uint64_t address)
{
	const struct gen_symbol *symbols = (void *)program->symbols.data, *nearest = NULL;

	for (size_t i = 0; i < program->symbols.size / sizeof(*symbols); i++)
		if (symbols[i].name[0] == '$' && symbols[i].address <= address &&
		    (!nearest || symbols[i].address >= nearest->address))
			nearest = &symbols[i];
	return nearest && nearest->name[1] == 't';
}

bool gen_program__find(const struct gen_program *program, const char *name, uint64_t *address)
{
	const struct gen_symbol *symbols = (void *)program->symbols.data;

	for (size_t i = 0; i < program->symbols.size / sizeof(*symbols); i++) {
		if (strcmp(symbols[i].name, name) != 0)
			continue;
		*address = symbols[i].address + program->bias;
		if (program->aarch32 && is_t32(program, symbols[i].address))
			*address |= 1;
		return true;
	}
	return false;
}

void gen_program__release(struct gen_program *program)
{
	gen_bytes__release(&program->file);
	gen_bytes__release(&program->symbols);
}
