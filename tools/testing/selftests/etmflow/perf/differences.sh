# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Compares our perf with the unpatched one. A difference is masked only if the manual lists it.

manual=$PWD/Documentation/trace/coresight/etmflow-perf.rst
all_fields=+pid,+misc,+flags,+addr,+symoff,+insn,+insnlen

# Each is a piece of awk, applied to every line of perf script from either perf.
# shellcheck disable=SC2016
declare -A masks=(
	[time]='{ sub(/[0-9]+\.[0-9]+: /, "TIME: ") }'
	[order]='{ if (at = index($0, " [0")) queue = substr($0, at + 2, 3) }'
	[indirect-jump]='/insn: .. 0. 1f d6$|instructions:/ { sub(/ return /, " jmp    ") }'
	[ete-exceptions]='protocol == "ete" && /tr end/ { sub(/tr end[a-z ]*/, "tr end ") }'
	[etm3-flags]='protocol == "etm3" && /instructions:/ { sub(/:u: [a-z ]*/, ":u: ") }'
	[end-of-buffer]='/ 0 instructions:/ { next } /instructions:/ { sub(/tr end/, ""); $1 = $1 }'
)

listed_differences()
{
	sed -n '/^Deliberate differences/,$ s/^``\([a-z0-9-]*\)``$/\1/p' "$manual"
}

mask_program()
{
	local name

	for name in $(listed_differences); do
		echo "${masks[$name]:-}"
	done
}

# masked COMMAND FOLDER: pipes each CPU's lines through COMMAND into a file of its own in FOLDER.
# Some masks apply only if $protocol is etm3 or ete.
masked()
{
	mkdir -p "$2"
	awk -v protocol="${protocol:-}" -v sink="$1 > $2/cpu" "$(mask_program)"' { print | (sink queue) }'
}
