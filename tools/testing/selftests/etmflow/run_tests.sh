#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Runs test suites side by side and adds up their TAP output.
#
# usage: run_tests.sh SUITE...
#
#   ETMF_BUILD     the build folder; each suite's output is kept in its results/
#   ETMF_EMULATOR  a command to run compiled suites under
#   ETMF_MISSES    a file to which a line is added for each test that failed or was skipped
#   ETMF_TIMEOUT   seconds after which a suite counts as hung
#   V=1            show all output, and not only that of failures
#   CI=true        a suite that skips all its tests fails
set -u

export ETMF_BUILD=${ETMF_BUILD:-build}
results=$ETMF_BUILD/results

# lib/flow for .../lib/flow_test, command/report for .../command/report_test.sh
suite_name()
{
	local file=${1##*/} folder=${1%/*}

	echo "${folder##*/}/${file%_test*}"
}

# Says why a suite failed as a whole, if it did.
suite_fault()
{
	local log=$1 status=$2 passed=$3 failed=$4 skipped=$5 planned

	planned=$(sed -n 's/^1\.\.\([0-9]*\).*/\1/p' "$log" | tail -n 1)
	if ((status == 124)); then
		echo "timed out"
	elif ((status && !failed)); then
		echo "exited with status $status"
	elif [[ $planned != "$((passed + failed + skipped))" ]]; then
		echo "did not run the tests that it planned"
	elif ((!passed && !failed)) && [[ ${CI:-} == true ]]; then
		echo "was skipped"
	fi
}

# Names every failed test, and then gives what each printed, so that a log that is cut still tells.
show_failures()
{
	grep -a '^not ok ' "$1" | head -n 20
	awk '/^(ok |TAP version )/ { count = 0; next }
	     /^(#  RUN |# +OK |1\.\.)/ { next }
	     !/^not ok / { lines[++count] = $0; next }
	     count { print "-- " $0 }
	     { for (i = 1; i <= count; i++)
		if (i <= 10 || i > count - 20) print lines[i]; else if (i == 11) print "[...]"
	       count = 0 }' "$1" | head -n 80
}

run_suite()
{
	local suite=$1 name log command status passed failed skipped fault verdict=ok
	local start=$SECONDS

	name=$(suite_name "$suite")
	log=$results/${name/\//-}.tap
	read -ra command <<< "${ETMF_EMULATOR:-}"
	[[ $suite == *.sh ]] && command=(bash)
	timeout -k 5 "${ETMF_TIMEOUT:-600}" "${command[@]}" "$suite" > "$log" 2>&1 < /dev/null
	status=$?

	skipped=$(grep -ac '^ok .*# SKIP' "$log")
	passed=$(($(grep -ac '^ok ' "$log") - skipped))
	failed=$(grep -ac '^not ok ' "$log")
	fault=$(suite_fault "$log" "$status" "$passed" "$failed" "$skipped")
	if [[ $fault ]]; then
		echo "not ok - the suite $fault" >> "$log"
		failed=$((failed + 1))
	elif ((!passed && !failed && !skipped)); then
		skipped=1
	fi
	((failed)) && verdict=FAIL
	echo "$passed $failed $skipped" >> "$results/counts"
	grep -aE '^(not ok |.*# SKIP)' "$log" | sed "s|^|$name: |" >> "${ETMF_MISSES:-/dev/null}"

	{
		flock 9
		printf '%-4s %-32s %4d passed %3d failed %3d skipped %4d s\n' "$verdict" "$name" \
			"$passed" "$failed" "$skipped" $((SECONDS - start))
		if [[ ${V:-} == 1 ]]; then
			cat "$log"
		elif ((failed)); then
			show_failures "$log"
		else
			grep -ao '# SKIP.*' "$log" | sort -u
		fi | sed 's/^/     /'
	} 9< "$results"
}

if (($# == 0)); then
	echo "$0: no suite to run" >&2
	exit 2
fi

ulimit -c 0
rm -rf "$results"
mkdir -p "$results"
export results
export -f suite_name suite_fault show_failures run_suite
# shellcheck disable=SC2016 # $1 is for the inner shell
printf '%s\0' "$@" | xargs -0 -n 1 -P "$(nproc)" bash -c 'run_suite "$1"' run_suite || exit

# Once more at the very end, which a cut log keeps.
(cd "$results" && grep -aH '^not ok ' ./*.tap | sed 's|^\./||; s/\.tap:/: /' | head -n 20)
awk '{ passed += $1; failed += $2; skipped += $3 }
     END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped; exit failed > 0 }' \
	"$results/counts"
