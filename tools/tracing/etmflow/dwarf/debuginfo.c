// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "../console.h"
#include "../sorted.h"
#include "debuginfo.h"
#include "discarded.h"
#include "input/symbols_file.h"
#include "unit.h"

/* Code that a unit describes. */
struct claim {
	struct address_range range;
	size_t unit;
};

struct debuginfo {
	const char *path;
	Dwarf *dwarf;
	Dwarf *shared; /* what dwz moved out, if it is under the symfs folder */
	void *lines; /* that libdw reads in place of the file's, or NULL */
	struct unit_context context;
	ETMF_ARRAY(struct unit) units;
	ETMF_ARRAY(struct claim) claims; /* sorted and disjoint */
	bool has_warned;
};

static Dwarf *begin(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Dwarf *dwarf;

	if (fd < 0)
		return NULL;
	dwarf = dwarf_begin(fd, DWARF_C_READ);
	if (dwarf)
		elf_cntl(dwarf_getelf(dwarf), ELF_C_FDREAD);
	close(fd);
	return dwarf;
}

static Dwarf *begin_debug_file(const struct etmf_elf *program, const char *path, const char *symfs)
{
	struct etmf_debug_search search = {
		.program = program, .program_path = path, .symfs = symfs, .section = ".debug_line"
	};
	struct etmf_symbol_file debug = {};

	if (!etmf_debug_search__open(&search, &debug))
		return NULL;
	etmf_symbol_file__close(&debug);
	return begin(search.path);
}

/* libdw finds it by itself, but knows nothing of the symfs folder. */
static void begin_shared(struct debuginfo *info, const char *symfs)
{
	struct etmf_symbol_file file = {};
	const char *name, *path;
	const void *wanted;
	const u8 *found;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &wanted);

	if (size <= 0 || !symfs)
		return;
	path = must_have((void *)etmf_pool__print(&info->context.pool, "%s/%s", symfs, name));
	if (!etmf_symbol_file__open(&file, path) &&
	    etmf_elf__build_id(&file.elf, &found) == (size_t)size &&
	    !memcmp(wanted, found, (size_t)size))
		info->shared = begin(path);
	if (info->shared)
		dwarf_setalt(info->dwarf, info->shared);
	etmf_symbol_file__close(&file);
}

/* Firmware's code section may begin at 0 too, but most often with a table of vectors. */
static bool has_code_at_zero(Elf *handle)
{
	etmf_code_marks marks = {};
	bool has_code;

	must_fit(etmf_code_marks__read(&marks, &(struct etmf_elf){ .handle = handle }));
	has_code = !marks.nr || (!marks.at[0].address && marks.at[0].kind != 'd');
	free(marks.at);
	return has_code;
}

static void list_code(struct debuginfo *info)
{
	Elf *handle = dwarf_getelf(info->dwarf);
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(handle, section))) {
		struct address_range code;

		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
			continue;
		code = (struct address_range){ header.sh_addr, header.sh_addr + header.sh_size };
		if (!code.start && !has_code_at_zero(handle))
			code.start++;
		must_fit(etmf_array__push(&info->context.code, code));
	}
}

static void warn_once(struct debuginfo *info, const char *problem)
{
	if (!info->has_warned)
		say("%s: %s", info->path, problem);
	info->has_warned = true;
}

static void add_unit(struct debuginfo *info, struct unit *unit)
{
	size_t nr_claims = info->claims.nr;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0;
	     (next = dwarf_ranges(&unit->die, next, &base, &start, &end)) > 0;) {
		struct claim claim = { { start, end }, info->units.nr };

		if (start < end && unit_context__is_code(&info->context, start))
			must_fit(etmf_array__push(&info->claims, claim));
	}
	if (info->claims.nr > nr_claims)
		must_fit(etmf_array__push(&info->units, *unit));
}

static int compare_claims(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;

	return compare_u64(a->range.start, b->range.start) ?: compare_u64(a->unit, b->unit);
}

/* Each unit that had a copy of an inline function may claim the one that the linker kept. */
static void settle_claims(struct debuginfo *info)
{
	size_t kept = 0;
	u64 end = 0;

	qsort(info->claims.at, info->claims.nr, sizeof(*info->claims.at), compare_claims);
	etmf_array__for_each(claim, &info->claims) {
		if (claim->range.end <= end)
			continue;
		claim->range.start = max_u64(claim->range.start, end);
		end = claim->range.end;
		info->claims.at[kept++] = *claim;
	}
	info->claims.nr = kept;
}

/* Not from .debug_aranges, which Clang leaves out. */
static void list_units(struct debuginfo *info)
{
	struct unit unit = {};
	Dwarf_CU *cu = NULL;
	int result;
	u8 type;

	while (!(result = dwarf_get_units(info->dwarf, cu, &cu, NULL, &type, &unit.die,
					  &unit.tree))) {
		if (type != DW_UT_skeleton || !unit.tree.addr)
			unit.tree = unit.die;
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			add_unit(info, &unit);
	}
	if (result < 0 && info->claims.nr)
		warn_once(info, "its DWARF is damaged, and some lines are missing");
}

struct debuginfo *debuginfo__open(const struct etmf_elf *program, const char *path,
				  const char *symfs)
{
	struct debuginfo *info = must_have(calloc(1, sizeof(*info)));
	struct etmf_elf_extent lines;

	info->path = must_have((void *)etmf_pool__intern(&info->context.pool, path, SIZE_MAX));
	if (etmf_elf__section(program, ".debug_line", &lines) && lines.size)
		info->dwarf = begin(path);
	else
		info->dwarf = begin_debug_file(program, path, symfs);
	/* In an object file or a module, DWARF has yet to be relocated. */
	if (info->dwarf && program->type != ET_REL) {
		begin_shared(info, symfs);
		list_code(info);
		if (!unit_context__is_code(&info->context, 0))
			info->lines = move_discarded_lines(info->dwarf);
		list_units(info);
	}
	if (!info->claims.nr) {
		debuginfo__close(info);
		return NULL;
	}
	settle_claims(info);
	return info;
}

void debuginfo__close(struct debuginfo *info)
{
	if (!info)
		return;
	etmf_array__for_each(unit, &info->units)
		free(unit->spans.at);
	free(info->units.at);
	free(info->claims.at);
	free(info->context.code.at);
	etmf_hash__clear(&info->context.paths);
	etmf_pool__release(&info->context.pool);
	dwarf_end(info->dwarf);
	dwarf_end(info->shared);
	free(info->lines);
	free(info);
}

/* Returns the first claim that ends after @address, or NULL. */
static const struct claim *find_claim(const struct debuginfo *info, u64 address)
{
	size_t index = count_below(&info->claims, range.end, address + 1);

	return address != UINT64_MAX && index < info->claims.nr ? &info->claims.at[index] : NULL;
}

const struct source_place *debuginfo__find(struct debuginfo *info, u64 address, u64 *end)
{
	const struct claim *claim = find_claim(info, address);
	const struct source_span *span;
	struct unit *unit;
	size_t index;

	if (!claim || address < claim->range.start) {
		*end = claim ? claim->range.start : UINT64_MAX;
		return NULL;
	}
	unit = &info->units.at[claim->unit];
	if (!unit->is_read)
		unit__read(unit, &info->context);
	if (unit->is_damaged)
		warn_once(info, "its DWARF is damaged, and some lines are missing");

	*end = claim->range.end;
	index = unit__find(unit, address);
	if (index == unit->spans.nr)
		return NULL;
	span = &unit->spans.at[index];
	*end = min_u64(*end, address < span->start ? span->start : span->end);
	return address >= span->start && (span->place.file || span->place.function) ? &span->place :
										      NULL;
}

bool debuginfo__next(struct debuginfo *info, struct source_span *span, bool only_read)
{
	const struct claim *claim;

	while ((claim = find_claim(info, span->end))) {
		const struct source_place *place;

		if (only_read && !info->units.at[claim->unit].is_read) {
			span->end = claim->range.end;
			continue;
		}
		span->start = max_u64(span->end, claim->range.start);
		place = debuginfo__find(info, span->start, &span->end);
		if (place) {
			span->place = *place;
			return true;
		}
	}
	return false;
}

struct Elf *debuginfo__elf(const struct debuginfo *info)
{
	return dwarf_getelf(info->dwarf);
}

bool debuginfo__has_warned(const struct debuginfo *info)
{
	return info && info->has_warned;
}
