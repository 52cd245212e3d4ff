#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Filters read only the trace that they need, and give what filtering all of it would.

# shellcheck source=tools/testing/selftests/etmflow/command/long.sh
source "$(dirname "$0")/long.sh"

fields=(--itrace=c -F "tid,cpu,time,ip,addr" --ns)

# expect_read PERCENT FILTER...: under so much of the trace is read, and none of that is lost.
expect_read()
{
	local whole

	decode stats --json
	whole=$(json_number trace_bytes)
	decode stats --json --strict "${@:2}"
	expect_status 0
	(($(json_number trace_bytes) * 100 < whole * $1)) ||
		fail "$(json_number trace_bytes) of $whole bytes were read"
}

# selects COMMAND FILTER...: as the command does from all lines, which are tid, cpu and time.
selects()
{
	[[ -f $tmp/all ]] || { decode script "${fields[@]}" && mv "$out" "$tmp/all"; }
	eval "$1" < "$tmp/all" > "$tmp/expected"
	[[ -s $tmp/expected ]] || fail "$1 selects nothing"
	decode script "${fields[@]}" --strict "${@:2}"
	expect_status 0
	expect_same "$out" "$tmp/expected"
}

# Of a trace of 6 ms.
selects_times()
{
	selects "awk '\$3 >= \"5.002900000:\" && \$3 <= \"5.003000000:\"'" --time 5.0029,5.003
	selects "awk '\$3 >= \"5.005900000:\"'" --time 5.0059,
	selects "awk '\$3 <= \"5.000100000:\"'" --time ,5.0001
	expect_read 50 --time 5.0029,5.003
	expect_read 25 --time 5.0059,
	expect_read 25 --time 0%-1%
	expect_read 25 --time 99%-100%
}

selects_the_last()
{
	selects "tail -n 7" --last 7
	selects "tail -n 300000" --last 300000
	expect_read 25 --last 7
}

among_fragments()
{
	record_pair raw 30 20
	selects_times
	selects_the_last
}

within_fragments()
{
	record_pair raw 1 600
	selects_times
	selects_the_last
	selects "awk '\$2 == \"[001]\"'" --cpu 1
	expect_read 51 --cpu 1
}

within_frames_of_two_sources()
{
	record_shared 600
	selects_times
	selects_the_last
	selects "awk '\$2 == \"[001]\"'" --cpu 1
}

threads_of_a_process()
{
	record_pair "raw target=100" 4 5
	selects "awk '\$1 == 101'" --tid 101
	expect_read 51 --tid 101
}

# From the middle on, only the first sync says which thread runs.
no_start_where_the_thread_is_not_restated()
{
	record "perf raw; unit etm4 timestamps contextid; $demo_process; fork tid=101; comm worker
		sync main+8 id=101; timestamp 5000000000
		repeat 300; async; info; address main+8; $turns; timestamp +10000; end
		aux tid=100 time=6000000000"
	selects "awk '\$3 >= \"5.002900000:\"'" --time 5.0029,
	selects "tail -n 7" --last 7
}

# Where the search first looks, timestamps say that it is much earlier.
wrong_timestamps_do_not_hide_trace()
{
	record "perf raw; unit etm4 timestamps contextid; $demo_process
		sync main+8 id=100; timestamp 5000000000; $(periods 255)
		timestamp 4000000000; $(periods 10); timestamp 5002650000; $(periods 255)
		aux time=6000000000"
	selects "awk '\$3 >= \"5.001000000:\" && \$3 <= \"5.001100000:\"'" --time 5.001,5.0011
}

all_of_it_skipped()
{
	record_pair raw 2 2
	decode report --cpu 5
	expect_status 1
	expect_stderr "nothing that was decoded passes the filters"
	reject_stderr "no trace\|holds no"
}

tap_test among_fragments
tap_test within_fragments
tap_test within_frames_of_two_sources
tap_test threads_of_a_process
tap_test no_start_where_the_thread_is_not_restated
tap_test wrong_timestamps_do_not_hide_trace
tap_test all_of_it_skipped
tap_done
