# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A small program and its trace, for the suites of the command. It runs 25 instructions: 11 in
# main, 12 in work and 2 in space::leaf. Ten of them are taken branches.

# shellcheck source=tools/testing/selftests/etmflow/tap.sh
source "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"

root=$suite_tmp/root
mkdir -p "$root/bin"

# assemble OUTPUT [LINKER_OPTION...]: an A64 program, from standard input.
assemble()
{
	aarch64-linux-gnu-as -o "$1.o" &&
		aarch64-linux-gnu-ld -Ttext=0x401000 -e 0x401000 -o "$1" "$1.o" "${@:2}"
}

assemble "$root/bin/demo" --build-id <<'END' || exit 1
	.macro	function name
	.globl	\name
	.type	\name, %function
\name:
	.endm

	function main
	mov	x19, #3
1:	bl	work
	subs	x19, x19, #1
	b.ne	1b
	bl	_ZN5space4leafEi
	b	.
	.size	main, . - main

	function work
	nop
	nop
	nop
	ret
	.size	work, . - work

	function _ZN5space4leafEi
	nop
	ret
	.size	_ZN5space4leafEi, . - _ZN5space4leafEi
END

demo_process="elf $root/bin/demo; comm demo exec; mmap /bin/demo; itrace-start"
demo_path="atoms EE; address main+8; atoms EEE; address main+8; atoms EEE; address main+8
	atoms NEE; address main+20"

# record STATEMENTS: writes the input that `decode` reads.
record()
{
	mktrace -o "$tmp/perf.data" -e "$1"
}

# record_demo [PACKETS]: of one thread, with no times. The default is the program's whole run.
record_demo()
{
	record "perf per-thread; $demo_process; ${1-sync main; $demo_path}"
}

# decode COMMAND [OPTION...]
decode()
{
	run etmflow "$1" -i "$tmp/perf.data" --symfs "$root" "${@:2}"
}

# expect_output: standard output is exactly standard input.
expect_output()
{
	cat > "$tmp/expected"
	expect_same "$out" "$tmp/expected"
}

# expect_words: likewise, but for the width of the columns.
expect_words()
{
	awk '{ $1 = $1; print }' "$out" > "$tmp/words"
	cat > "$tmp/expected"
	expect_same "$tmp/words" "$tmp/expected"
}

# json_number [OBJECT] KEY: from the output of `stats --json`.
json_number()
{
	local lines='1,/{$/'

	(($# == 1)) || lines="/^  \"$1\": {/,/}/"
	sed -n "$lines"'s/^ *"'"${*: -1}"'": \([0-9.]*\),\?$/\1/p' "$out"
}
