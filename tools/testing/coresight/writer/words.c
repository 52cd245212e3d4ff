// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "writer/words.h"

#define MAX_ZEROS (1U << 30)

void gen_words__fail(struct gen_words *words, const char *format, ...)
{
	va_list args;
	int used;

	if (words->error[0])
		return;
	used = snprintf(words->error, sizeof(words->error), "line %u: ", words->line);
	va_start(args, format);
	vsnprintf(words->error + used, sizeof(words->error) - used, format, args);
	va_end(args);
}

static void read_word(struct gen_words *words)
{
	bool quoted = false;

	for (; *words->text && *words->text != '\n'; words->text++) {
		if (*words->text == '"')
			quoted = !quoted;
		else if (!quoted && strchr(" \t\r;", *words->text))
			break;
		else
			gen_bytes__byte(&words->storage, *words->text);
	}
	if (quoted)
		gen_words__fail(words, "a quotation mark is not closed");
	gen_bytes__byte(&words->storage, 0);
	words->count++;
}

bool gen_words__read(struct gen_words *words)
{
	char *word;

	words->count = 0;
	words->storage.size = 0;
	while (*words->text && !(words->count && strchr(";\n", *words->text))) {
		words->line = words->lines_ended + 1;
		if (*words->text == '#')
			words->text += strcspn(words->text, "\n");
		else if (strchr(" \t\r\n;", *words->text))
			words->lines_ended += *words->text++ == '\n';
		else
			read_word(words);
	}
	if (words->count > GEN_MAX_WORDS) {
		gen_words__fail(words, "a statement has at most %d words", GEN_MAX_WORDS);
		words->count = 0;
	}
	word = (char *)words->storage.data;
	for (unsigned int i = 0; i < words->count; i++, word += strlen(word) + 1)
		words->words[i] = word;
	return words->count && !words->error[0];
}

void gen_words__release(struct gen_words *words)
{
	while (gen_words__program(words)) {
		gen_program__release(gen_words__program(words));
		words->programs.size -= sizeof(struct gen_program);
	}
	gen_bytes__release(&words->programs);
	gen_bytes__release(&words->storage);
}

struct gen_program *gen_words__add_program(struct gen_words *words, const char *path)
{
	struct gen_program *program = gen_bytes__extend(&words->programs, sizeof(*program));
	int err = gen_program__read(program, path);

	if (err)
		gen_words__fail(words, "%s: %s", path, strerror(-err));
	return program;
}

struct gen_program *gen_words__program(const struct gen_words *words)
{
	if (!words->programs.size)
		return NULL;
	return (struct gen_program *)(void *)(words->programs.data + words->programs.size) - 1;
}

static uint64_t evaluate_term(struct gen_words *words, const char *term)
{
	const struct gen_program *programs = (void *)words->programs.data;
	uint64_t value;
	char *end;

	if (isdigit((unsigned char)term[0])) {
		errno = 0;
		value = strtoull(term, &end, strncasecmp(term, "0x", 2) ? 10 : 16);
		if (*end || errno)
			gen_words__fail(words, "'%s' is not a 64-bit number", term);
		return value;
	}
	for (size_t i = words->programs.size / sizeof(*programs); term[0] && i--;)
		if (gen_program__find(&programs[i], term, &value))
			return value;
	gen_words__fail(words, "'%s' is neither a number nor a known symbol", term);
	return 0;
}

uint64_t gen_words__evaluate(struct gen_words *words, const char *text)
{
	uint64_t sum = 0, value;

	do {
		bool negative = *text == '-';
		char term[GEN_ERROR_SIZE];
		size_t length;

		text += negative || *text == '+';
		length = strcspn(text, "+-");
		snprintf(term, sizeof(term), "%.*s", (int)length, text);
		value = evaluate_term(words, term);
		sum += negative ? -value : value;
		text += length;
	} while (*text);
	return sum;
}

uint64_t gen_words__named(struct gen_words *words, const char *text, const struct gen_name *names)
{
	for (; names->name; names++)
		if (!strcasecmp(names->name, text))
			return names->value;
	return gen_words__evaluate(words, text);
}

static char *take(struct gen_words *words, unsigned int index)
{
	char *word = words->words[index];

	for (words->count--; index < words->count; index++)
		words->words[index] = words->words[index + 1];
	return word;
}

const char *gen_words__next(struct gen_words *words, const char *what)
{
	if (words->count)
		return take(words, 0);
	gen_words__fail(words, "%s is missing", what);
	return "";
}

uint64_t gen_words__number(struct gen_words *words, const char *what)
{
	return gen_words__evaluate(words, gen_words__next(words, what));
}

bool gen_words__flag(struct gen_words *words, const char *name)
{
	for (unsigned int i = 0; i < words->count; i++)
		if (!strcasecmp(words->words[i], name))
			return take(words, i);
	return false;
}

uint64_t gen_words__flags(struct gen_words *words, const struct gen_name *names)
{
	uint64_t flags = 0;

	for (; names->name; names++)
		if (gen_words__flag(words, names->name))
			flags |= names->value;
	return flags;
}

const char *gen_words__text(struct gen_words *words, const char *key)
{
	size_t length = strlen(key);

	for (unsigned int i = 0; i < words->count; i++)
		if (!strncasecmp(words->words[i], key, length) && words->words[i][length] == '=')
			return take(words, i) + length + 1;
	return NULL;
}

uint64_t gen_words__option(struct gen_words *words, const char *key, uint64_t otherwise)
{
	const char *text = gen_words__text(words, key);

	return text ? gen_words__evaluate(words, text) : otherwise;
}

uint64_t gen_words__step(struct gen_words *words, const char *key, uint64_t current)
{
	const char *text = gen_words__text(words, key);

	if (!text)
		return current;
	return gen_words__evaluate(words, text) + (text[0] == '+' ? current : 0);
}

static void put_hex(struct gen_words *words, const char *digits, struct gen_bytes *out)
{
	size_t length = strlen(digits);

	if (length % 2 || strspn(digits, "0123456789abcdefABCDEF") != length) {
		gen_words__fail(words, "'%s' is not pairs of hex digits", digits);
		return;
	}
	for (; *digits; digits += 2)
		gen_bytes__byte(out, strtoul((char[]){ digits[0], digits[1], 0 }, NULL, 16));
}

static const char *after(const char *item, const char *prefix)
{
	return strncmp(item, prefix, strlen(prefix)) ? NULL : item + strlen(prefix);
}

void gen_words__item(struct gen_words *words, const char *item, struct gen_bytes *out)
{
	static const char *const widths[] = { "u8:", "u16:", "u32:", "u64:" };

	for (unsigned int i = 0; i < GEN_COUNT(widths); i++) {
		if (after(item, widths[i])) {
			gen_bytes__number(out, gen_words__evaluate(words, after(item, widths[i])),
					  1U << i);
			return;
		}
	}
	if (after(item, "str:")) {
		gen_bytes__put(out, after(item, "str:"), strlen(after(item, "str:")) + 1);
	} else if (after(item, "zeros:")) {
		uint64_t count = gen_words__evaluate(words, after(item, "zeros:"));

		if (count > MAX_ZEROS)
			gen_words__fail(words, "at most %u zeros", MAX_ZEROS);
		else
			gen_bytes__extend(out, count);
	} else if (after(item, "file:")) {
		int err = gen_bytes__read(out, after(item, "file:"));

		if (err)
			gen_words__fail(words, "%s: %s", after(item, "file:"), strerror(-err));
	} else {
		put_hex(words, item, out);
	}
}

void gen_words__items(struct gen_words *words, struct gen_bytes *out)
{
	while (words->count)
		gen_words__item(words, take(words, 0), out);
}
