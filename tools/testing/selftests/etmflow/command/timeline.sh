# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For the suites that read `export --format perfetto`.

# spans FILE: a line "TID DEPTH START END NAME" for each span, in the order in which they end, with
# times in nanoseconds. It fails unless they nest, and time never goes back, in each thread.
spans()
{
	jq -r '.traceEvents[] | select(.ph != "M") | [.ph, .pid, .tid, (.ts * 1000 | round), .name] |
		map(tostring) | join("\t")' "$1" > "$1.events"
	awk -F '\t' '
		function refuse(why) { print why ": " $0 > "/dev/stderr"; failed = 1; exit 1 }
		{ thread = $2 "/" $3 }
		$4 < now[thread] { refuse("time goes back") }
		{ now[thread] = $4 }
		$1 == "B" { top = ++depth[thread]; name[thread, top] = $5; start[thread, top] = $4; next }
		$1 != "E" || !depth[thread] || name[thread, depth[thread]] != $5 { refuse("not nested") }
		{ top = depth[thread]--; print $3, top - 1, start[thread, top], $4, $5 }
		END { for (thread in depth) if (depth[thread] && !failed) refuse("left open") }
	' "$1.events"
}
