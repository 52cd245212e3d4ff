// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>

#include "console.h"
#include "functions.h"

/* In place of an address: all the nameless code of a binary. */
#define ANYWHERE UINT64_MAX

static bool is_called(const char *name, const char *wanted)
{
	size_t length = strlen(wanted);

	return !strncmp(name, wanted, length) && (!name[length] || name[length] == '@');
}

static u8 flags_of(const char *name)
{
	const char *bare = name + strspn(name, "_"), *at = strrchr(name, '@');
	u8 flags = at && !strcmp(at, "@plt") ? ETMF_ROUTINE_STUB : 0;

	if (is_called(bare, "setjmp") || is_called(bare, "sigsetjmp") ||
	    is_called(bare, "getcontext"))
		flags |= ETMF_ROUTINE_SETJMP;
	if (!strcmp(name, "_start"))
		flags |= ETMF_ROUTINE_OUTERMOST;
	return flags;
}

static char *make_label(const char *binary, u64 address)
{
	const char *name = names__short(binary);
	char *label;

	if ((address != ANYWHERE ? asprintf(&label, "%s+%#" PRIx64, name, address) :
				   asprintf(&label, *name == '[' ? "%s" : "[%s]", name)) < 0)
		out_of_memory();
	return label;
}

static u32 number_of(struct functions *functions, struct function *function)
{
	u64 key = (uintptr_t)(function->name ?: function->binary);
	u64 number = etmf_hash__get(&functions->numbers, key, function->shown_address);

	if (number)
		return (u32)number;
	function->label = function->name ?: make_label(function->binary, function->shown_address);
	function->flags = function->name ? flags_of(function->name) : ETMF_ROUTINE_NAMELESS;
	number = functions->all.nr + 1;
	must_fit(etmf_hash__set(&functions->numbers, key, function->shown_address, number));
	if (function->shown_address == ANYWHERE)
		function->shown_address = 0;
	must_fit(etmf_array__push(&functions->all, *function));
	return (u32)number;
}

static int find(void *context, const struct etmf_region *region, u64 address, bool entered,
		struct etmf_routine *routine)
{
	const struct etmf_image *image = region->mapping.image;
	struct function function = { .region = *region };
	struct functions *functions = context;
	struct location location;
	u64 start;

	names__locate(functions->names, region, address, &location);
	function.name = location.function;
	function.symbol = location.symbol;
	function.binary = location.binary;
	function.address = address - location.offset;
	function.kernel = region->el || (image && image->kernel);
	start = shown_address(&region->mapping, function.address);

	function.shown_address = function.name ? start : ANYWHERE;
	routine->function = routine->area = number_of(functions, &function);
	routine->end = location.end;
	routine->flags = functions__get(functions, routine->area)->flags;
	if (function.name && !location.offset)
		routine->flags |= ETMF_ROUTINE_ENTRY;
	if (!function.name && entered) {
		function.shown_address = start;
		routine->function = number_of(functions, &function);
	}
	return 0;
}

struct etmf_routine_finder functions__finder(struct functions *functions)
{
	/* As _init, which is what perf 6.1 calls them, they would seem to be one function. */
	functions->names->symbols.names_ifunc_stubs = true;
	return (struct etmf_routine_finder){ find, functions };
}

void functions__release(struct functions *functions)
{
	etmf_array__for_each(function, &functions->all)
		if (!function->name)
			free((char *)function->label);
	free(functions->all.at);
	etmf_hash__clear(&functions->numbers);
}
