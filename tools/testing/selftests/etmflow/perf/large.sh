#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The comparison of compare_test.sh on the large benchmark traces, for "make check-perf-large".
# Arguments choose among them. What the unpatched perf gives is kept in the build cache.
#
# The report and the branch stacks are compared over the whole of each trace. Printing every branch
# takes twenty minutes, so only the first BRANCHES are; BRANCHES=all compares them all.
# shellcheck source=scripts/cache.sh
source scripts/cache.sh
# shellcheck source=tools/testing/selftests/etmflow/tap.sh
source "$(dirname "$0")/../tap.sh"
# shellcheck source=tools/testing/selftests/etmflow/perf/differences.sh
source "$(dirname "$0")/differences.sh"

bench=$ETMF_SHARED/bench
branches=${BRANCHES:-400000}

# leading_branches CPUS COMMAND...: each CPU has its share, since the two perfs merge differently.
leading_branches()
{
	if [[ $branches == all ]]; then
		"${@:2}"
		return
	fi
	{ env --default-signal=PIPE "${@:2}" || (($? == 128 + 13)); } |
		awk -v cpus="$1" -v share=$((branches / $1)) '
			{ line = ++lines[cpus > 1 ? substr($0, index($0, "[0") + 1, 3) : 0] }
			line <= share
			line == share && ++full == cpus { exit }'
}

# summarise PERF NAME: fills the current folder with its report, and checksums of its samples.
summarise()
{
	local input=(-i "$suite_tmp/$2.data" --symfs "$bench/root") protocol='' cpus=1

	[[ $2 != *-ete-4cpu ]] || protocol=ete cpus=4
	set -o pipefail
	"$1" report "${input[@]}" --stdio -n > table &&
		leading_branches "$cpus" "$1" script "${input[@]}" -F "$all_fields" |
		masked cksum branches &&
		"$1" script "${input[@]}" -F "$all_fields,+brstack" --itrace=i100000il |
		masked cat instructions
}

# unpatched_summary NAME: prints the folder.
unpatched_summary()
{
	local key

	key=$({ cat "$bench/$1.data.xz" "$bench"/root/bench/* "$ETMF_BUILD/tools/perf-unpatched"
		mask_program; declare -f summarise leading_branches masked
		echo "$all_fields $branches"; } | cache_key)
	cache_entry "perf-output-$1" "$key" summarise perf-unpatched "$1"
}

# summarise_all NAME...: what fails here shows in that name's test.
summarise_all()
{
	local name

	for name; do
		# Whichever process makes the folder takes the trace.
		mkdir "$suite_tmp/$name" 2> /dev/null || continue
		(
			cd "$suite_tmp/$name" && mkdir ours &&
				xz -dc "$bench/$name.data.xz" > "../$name.data" &&
				unpatched_summary "$name" > theirs &&
				(cd ours && summarise perf "$name") && touch complete
		) 2> "$suite_tmp/$name.log"
	done
}

same_as_unpatched()
{
	cd "$suite_tmp/$1"
	[[ -f complete ]] || fail "a perf failed: $(tail "../$1.log")"
	grep -qE '^ +[0-9.]+% ' ours/table
	grep -qE '^[0-9]+ [1-9]' ours/branches/cpu*
	diff -ru "$(< theirs)" ours > "$tmp/diff" || fail "$(head -n 30 "$tmp/diff" | cut -c -250)"
}

[[ -d $bench ]] || tap_skip_all "needs the traces in $bench"
# The slowest go first, so that the processes end together.
(($#)) || set -- {lzhash,sortfmt,sql,interp}-{etm4,ete-4cpu}
for _ in $(seq "$(nproc)"); do
	summarise_all "$@" &
done
wait
for name; do
	tap_test same_as_unpatched "$name"
done
tap_done
