# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For the suites on snapshots and raw dumps.

# shellcheck disable=SC2034 # the suites use it
snapshots=$ETMF_SHARED/corpus/snapshots

# Joins ranges that touch, as the corpus's expected.runs.xz has them.
merge_ranges()
{
	awk '$1 "" == id && $2 "" == end { end = $3 ""; count += $4; next }
	     count { print id, start, end, count }
	     { id = $1 ""; start = $2 ""; end = $3 ""; count = $4 }
	     END { if (count) print id, start, end, count }' "$@"
}

# build_loop FILE: an A64 program at 0x400000. A pass is "atoms EE; address main+4; atoms E".
build_loop()
{
	aarch64-linux-gnu-as -o "$1.o" <<-'END'
		.global main
		.type main, %function
		main:	bl leaf
			subs x0, x0, #1
			b.ne main
			b .
		.size main, . - main
		.type leaf, %function
		leaf:	nop
			ret
		.size leaf, . - leaf
	END
	aarch64-linux-gnu-ld -e main -Ttext=0x400000 -o "$1" "$1.o"
}

# loop_ranges ID [BASE]: what `etmflow ranges` prints for one pass.
loop_ranges()
{
	local base=${2:-0x400000}

	printf "$1 %x %x %d\\n" $((base)) $((base + 4)) 1 $((base + 16)) $((base + 24)) 2 \
		$((base + 4)) $((base + 12)) 2
}

# json_number KEY: the first value of that name in $out.
json_number()
{
	# shellcheck disable=SC2154 # tap.sh sets it
	grep -m 1 -oE "\"$1\": *[0-9]+" "$out" | grep -oE '[0-9]+$'
}

# opencsd_ranges SNAPSHOT: what OpenCSD's own lister decodes, in the form of `etmflow ranges`.
opencsd_ranges()
{
	local range='exec range=0x([0-9a-f]+):\[0x([0-9a-f]+)\] num_i\(([0-9]+)\)'

	# It may write a log where it runs.
	(cd "$1" && trc_pkt_lister -ss_dir . -decode_only -logstdout) |
		sed -nE "s/.*ID:([0-9a-f]+);.*$range.*/\\1 \\2 \\3 \\4/p"
}
