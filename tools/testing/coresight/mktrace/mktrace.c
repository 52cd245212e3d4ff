// SPDX-License-Identifier: GPL-2.0
/* mktrace: makes trace, or a perf.data, from a short description. See ../README.rst. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "writer/script.h"

static int usage(void)
{
	fputs("usage: mktrace [-o OUTPUT] [-e STATEMENTS]... [SCRIPT]...\n"
	      "With neither -e nor a script, reads standard input. The language is described in\n"
	      "tools/testing/coresight/README.rst.\n",
	      stderr);
	return 2;
}

static bool succeeded(int err, const char *path)
{
	if (err)
		fprintf(stderr, "mktrace: %s: %s\n", path, strerror(-err));
	return !err;
}

static bool make(struct gen_bytes *text, const char *output)
{
	struct gen_bytes out = { 0 };
	char error[GEN_ERROR_SIZE];
	bool ok;

	gen_bytes__byte(text, 0);
	ok = gen_script__run((char *)text->data, NULL, &out, error);
	if (ok)
		ok = succeeded(gen_bytes__write(&out, output), output);
	else
		fprintf(stderr, "mktrace: %s\n", error);
	gen_bytes__release(&out);
	return ok;
}

int main(int argc, char **argv)
{
	struct gen_bytes text = { 0 };
	const char *output = "-";
	bool ok = true;
	int option;

	while ((option = getopt(argc, argv, "e:o:")) != -1) {
		if (option == 'o') {
			output = optarg;
		} else if (option == 'e') {
			gen_bytes__put(&text, optarg, strlen(optarg));
			gen_bytes__byte(&text, '\n');
		} else {
			gen_bytes__release(&text);
			return usage();
		}
	}
	if (!text.size && optind == argc)
		ok = succeeded(gen_bytes__read(&text, "-"), "standard input");
	for (; ok && optind < argc; optind++) {
		ok = succeeded(gen_bytes__read(&text, argv[optind]), argv[optind]);
		gen_bytes__byte(&text, '\n');
	}
	ok = ok && make(&text, output);
	gen_bytes__release(&text);
	return !ok;
}
