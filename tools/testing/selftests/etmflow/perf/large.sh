#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The comparison of compare_test.sh on the large benchmark traces, for "make check-perf-large".
# Arguments choose among them. What the unpatched perf gives is kept in the build cache.
# shellcheck source=scripts/cache.sh
source scripts/cache.sh
# shellcheck source=tools/testing/selftests/etmflow/tap.sh
source "$(dirname "$0")/../tap.sh"
# shellcheck source=tools/testing/selftests/etmflow/perf/differences.sh
source "$(dirname "$0")/differences.sh"

bench=$ETMF_SHARED/bench

# summarise PERF: fills the current folder with its report, and checksums of its samples.
summarise()
{
	local input=(-i "$tmp/perf.data" --symfs "$bench/root")

	set -o pipefail
	"$1" report "${input[@]}" --stdio -n > table &&
		"$1" script "${input[@]}" -F "$all_fields" | masked cksum branches &&
		"$1" script "${input[@]}" -F "$all_fields,+brstack" --itrace=i100000il |
		masked cat instructions
}

same_as_unpatched()
{
	local key theirs

	[[ $1 != *-ete-* ]] || protocol=ete
	xz -dc "$bench/$1.data.xz" > "$tmp/perf.data"
	key=$({ cat "$tmp/perf.data" "$bench"/root/bench/* "$ETMF_BUILD/tools/perf-unpatched"
		mask_program; declare -f summarise masked; echo "$all_fields"; } | cache_key)
	mkdir "$tmp/ours"
	(cd "$tmp/ours" && summarise perf) &
	theirs=$(cache_entry "perf-output-$1" "$key" summarise perf-unpatched)
	wait $!
	grep -qE '^ +[0-9.]+% ' "$tmp/ours/table"
	diff -ru "$theirs" "$tmp/ours" > "$tmp/diff" || fail "$(head -n 30 "$tmp/diff" | cut -c -250)"
}

[[ -d $bench ]] || tap_skip_all "needs the traces in $bench"
(($#)) || set -- {interp,sql,sortfmt,lzhash}-{etm4,ete-4cpu}
for name; do
	tap_test same_as_unpatched "$name"
done
tap_done
