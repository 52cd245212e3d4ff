// SPDX-License-Identifier: GPL-2.0
#include <gelf.h>
#include <limits.h>
#include <stdlib.h>

#include "../console.h"
#include "../sorted.h"
#include "code-walk.h"
#include "core/instruction.h"
#include "input/symbols_file.h"

static void read_marks(struct code_walk *walk, Elf *elf, Elf_Data *table, size_t strings)
{
	GElf_Sym symbol;
	GElf_Shdr home;

	for (int i = 0; i < INT_MAX && gelf_getsym(table, i, &symbol); i++) {
		const char *name = elf_strptr(elf, strings, symbol.st_name);

		if (name && etmf_is_mapping_symbol(name) &&
		    gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &home) &&
		    (home.sh_flags & SHF_EXECINSTR))
			must_fit(etmf_array__push(&walk->marks,
						  (struct code_mark){ symbol.st_value, name[1] }));
	}
}

/* Of two at one address the later counts, and that should not be data, which may be empty. */
static int compare_marks(const void *left, const void *right)
{
	const struct code_mark *a = left, *b = right;

	return compare_u64(a->address, b->address) ?: (b->kind == 'd') - (a->kind == 'd');
}

void code_walk__init(struct code_walk *walk, const struct etmf_elf *program, struct Elf *symbols)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	*walk = (struct code_walk){ .program = program };
	while ((section = elf_nextscn(symbols, section)))
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
			read_marks(walk, symbols, elf_getdata(section, NULL), header.sh_link);
	if (walk->marks.nr)
		qsort(walk->marks.at, walk->marks.nr, sizeof(*walk->marks.at), compare_marks);
}

void code_walk__release(struct code_walk *walk)
{
	free(walk->marks.at);
}

/* Reads up to @end, all of it in one instruction set. */
static bool scan(struct code_walk *walk, enum etmf_isa isa, u64 end, u64 *branch)
{
	const struct etmf_elf_extent *segment = etmf_elf__segment_at(walk->program, walk->address);
	struct etmf_instruction instruction;

	while (segment && walk->address < end) {
		u64 offset = walk->address - segment->address;
		bool conditional = walk->in_it_block;

		if (!etmf_instruction__decode(&instruction, isa, 0, walk->address,
					      walk->program->data + segment->offset + offset,
					      segment->size - offset))
			break;
		*branch = walk->address;
		walk->address += instruction.size;
		walk->in_it_block = instruction.it_length ?: walk->in_it_block - conditional;
		if (instruction.kind != ETMF_BRANCH_NONE &&
		    (conditional || instruction.conditional))
			return true;
	}
	return false;
}

bool code_walk__next_branch(struct code_walk *walk, u64 start, u64 end, u64 *branch)
{
	if (walk->address < start) {
		walk->address = start;
		walk->in_it_block = 0;
	}
	while (walk->address < end) {
		size_t next = count_below(&walk->marks, address, walk->address + 1);
		u64 stop = next < walk->marks.nr ? min_u64(end, walk->marks.at[next].address) : end;
		/* With no marks, 32-bit code cannot be told from its data. */
		int kind = next					? walk->marks.at[next - 1].kind :
			   walk->program->machine == EM_AARCH64 ? 'x' :
								  'd';
		enum etmf_isa isa = kind == 'x' ? ETMF_ISA_A64 :
				    kind == 'a' ? ETMF_ISA_A32 :
						  ETMF_ISA_T32;

		if (kind != 'd' && scan(walk, isa, stop, branch))
			return true;
		walk->address = max_u64(walk->address, stop);
	}
	return false;
}
