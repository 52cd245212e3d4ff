# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Traces of real programs, with no board: qemu-user runs them, and its log is encoded as a
# per-thread recording of user space, with no timestamps. A million instructions take a second.
#
#	compile "$tmp/demo" -O0 -g -static "$programs/demo.c"
#	trace_program "$tmp/perf.data" "$tmp/demo" 3
#	etmflow report -i "$tmp/perf.data"
#
# The program must have one thread, and catch only the signals that it sends itself.
# Loading libstdc++, or a throw under -static, takes a million instructions; -static-pie is quick.

# shellcheck disable=SC2034 # for the suites
programs=$(realpath "$(dirname "${BASH_SOURCE[0]}")/programs" -m)
target_root=/usr/aarch64-linux-gnu

# compile OUTPUT GCC_ARGUMENT...: for AArch64; as C++ if any source is.
compile()
{
	local output=$1 compiler=gcc

	shift
	[[ "$* " == *".cc "* || "$* " == *".cpp "* ]] && compiler=g++
	"aarch64-linux-gnu-$compiler" -o "$output" "$@"
}

# emulate [QEMU_OPTION...] PROGRAM [ARGUMENT...]
emulate()
{
	timeout 60 env -i "$(command -v qemu-aarch64)" -L "$target_root" -E LD_LIBRARY_PATH=/lib "$@"
}

# trace_program OUTPUT PROGRAM [ARGUMENT...]: passes on the program's output, but not its status.
# Files are recorded by their paths on this host. OUTPUT.truth gets a line "TIMES ADDRESS PATH" for
# each instruction that ran, from QEMU's log; the same one may be listed more than once.
trace_program()
{
	local output=$1

	shift
	emulate -d in_asm,exec,nochain,page,strace -D "$output.log" "$@" || true
	trace-of-log "$output" "$target_root" "$1" < "$output.log" > "$output.truth"
	rm "$output.log"
}

# true_instructions PERF_DATA: how many ran in all.
true_instructions()
{
	awk '{ sum += $1 } END { printf "%d\n", sum }' "$1.truth"
}
