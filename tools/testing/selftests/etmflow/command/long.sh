# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Long traces of the demo's loop, for the suites about threads and about skipping.

# shellcheck source=tools/testing/selftests/etmflow/command/demo.sh
source "$(dirname "${BASH_SOURCE[0]}")/demo.sh"

# A thousand turns of the loop, of seven instructions each: "atoms EEE; address main+8 match".
printf '\xff\x90%.0s' {1..1000} > "$suite_tmp/turns"
turns="bytes file:$suite_tmp/turns"

# periods N [CONTEXT]: statements for so many sync periods of 2 KB, each 10 microseconds long.
periods()
{
	echo "repeat $1; sync main+8 periodic ${2-}; $turns; timestamp +10000; end"
}

# Two CPUs run threads 100 and 101 side by side, from 5 s on. Arguments: options of "perf",
# fragments for each CPU, and sync periods in each.
record_pair()
{
	local script="perf $1; unit etm4 timestamps contextid; unit etm4 timestamps contextid"
	local cpu fragment start

	script+="; $demo_process; fork tid=101; comm worker"
	for ((fragment = 0; fragment < $2; fragment++)); do
		start=$((5000000000 + fragment * $3 * 10000))
		for cpu in 0 1; do
			script+="; cpu $cpu; sync main+8 id=10$cpu; timestamp $((start + cpu))
				$(periods "$3"); aux tid=10$cpu time=$((start + $3 * 10000 + 5))"
		done
	done
	record "$script"
}

# Both CPUs write into one buffer in turn. Argument: sync periods of each.
record_shared()
{
	record "perf; unit etm4 timestamps contextid; unit etm4 timestamps contextid
		$demo_process; fork tid=101; comm worker
		cpu 0; sync main+8 id=100; timestamp 5000000000
		cpu 1; sync main+8 id=101; timestamp 5000000001
		repeat $1; cpu 0; sync main+8 periodic; $turns; timestamp +10000
			cpu 1; sync main+8 periodic; $turns; timestamp +10000; end
		aux time=6000000000"
}
