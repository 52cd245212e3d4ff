/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The words of a script, a statement at a time. Each function takes the words
 * that it asks for out of the statement. After an error they return defaults,
 * so that callers need not check: only the first error is kept.
 */
#ifndef GEN_WORDS_H
#define GEN_WORDS_H

#include "writer/program.h"

#define GEN_MAX_WORDS 256
#define GEN_ERROR_SIZE 256

struct gen_name {
	const char *name;
	uint64_t value;
};

/* Zero it, then set the text. */
struct gen_words {
	const char *text; /* what is left to read */
	unsigned int line; /* of the statement */
	unsigned int lines_ended;
	char *words[GEN_MAX_WORDS];
	unsigned int count;
	struct gen_bytes storage;
	struct gen_bytes programs; /* struct gen_program; the last is searched first */
	char error[GEN_ERROR_SIZE];
};

/* Reads the next statement. Returns false at the end, or after an error. */
bool gen_words__read(struct gen_words *words);
void gen_words__release(struct gen_words *words);
void gen_words__fail(struct gen_words *words, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Loads the symbols of an ELF file. */
struct gen_program *gen_words__add_program(struct gen_words *words, const char *path);
/* The last one loaded, or NULL. */
struct gen_program *gen_words__program(const struct gen_words *words);
/* Numbers and symbols, joined by + and -. */
uint64_t gen_words__evaluate(struct gen_words *words, const char *text);
/* One of @names, which end with a NULL name, or else as above. */
uint64_t gen_words__named(struct gen_words *words, const char *text, const struct gen_name *names);

/* The first word that is left. @what names it in the error, if there is none. */
const char *gen_words__next(struct gen_words *words, const char *what);
uint64_t gen_words__number(struct gen_words *words, const char *what);
bool gen_words__flag(struct gen_words *words, const char *name);
/* The values of all @names that are there, ored together. */
uint64_t gen_words__flags(struct gen_words *words, const struct gen_name *names);
/* The value in KEY=VALUE, or NULL. */
const char *gen_words__text(struct gen_words *words, const char *key);
uint64_t gen_words__option(struct gen_words *words, const char *key, uint64_t otherwise);
/* As an option, but KEY=+N is N more than @current. */
uint64_t gen_words__step(struct gen_words *words, const char *key, uint64_t current);

/* Appends one item: hex digits, u8:N, u16:N, u32:N, u64:N, zeros:N, str:TEXT or file:PATH. */
void gen_words__item(struct gen_words *words, const char *item, struct gen_bytes *out);
/* Takes all the words that are left as items. */
void gen_words__items(struct gen_words *words, struct gen_bytes *out);

#endif /* GEN_WORDS_H */
