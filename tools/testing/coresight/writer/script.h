/* SPDX-License-Identifier: GPL-2.0 */
/* The language of mktrace, which README.rst describes. C tests can run it too. */
#ifndef GEN_SCRIPT_H
#define GEN_SCRIPT_H

#include "writer/words.h"

/*
 * Appends the file that @text describes to @out. @elf, unless NULL, is loaded
 * first, as by the statement "elf". Returns false with a message in @error.
 */
bool gen_script__run(const char *text, const char *elf, struct gen_bytes *out,
		     char error[GEN_ERROR_SIZE]);

#endif /* GEN_SCRIPT_H */
