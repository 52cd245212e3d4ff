#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ETMv3.5 on CPU 0 and PTM 1.1 on CPU 1. With those, perf record refuses context IDs and
# timestamps, and the driver ignores address filters.
board=tc2
source "$(dirname "$0")/board.sh"

report_has_libraries_and_symbols()
{
	run cat "$results/report"
	expect_stdout "^# Samples: .* of event 'branches"
	expect_stdout '% +uname +ld-linux-armhf.so.3 +\[\.\] '
	expect_stdout '% +uname +libc.so.6 +\[\.\] [a-z_]{4}'
}

boot etb << 'END'
record thread -e cs_etm/@etb0/u --per-thread busy
for cpu in 0 1; do
	taskset -p $((1 << cpu)) $$
	record thread-$cpu -N -e cs_etm/@etb0/u --per-thread busy
	record options-$cpu -N -e cs_etm/@etb0,cycacc,retstack/u --per-thread busy
	record wrapped-$cpu -N -e cs_etm/@etb0/u --per-thread -m,32K --snapshot=e busy 3000
done
record uname -e cs_etm/@etb0/u --per-thread uname
perf report --stdio -i /out/uname.data > /out/report
END
for name in thread {thread,options}-{0,1}; do
	tap_test is_exact "$name"
done
for cpu in 0 1; do
	tap_test is_tail "wrapped-$cpu"
	tap_test unpatched_perf_agrees "thread-$cpu"
done
tap_test report_has_libraries_and_symbols
tap_done
