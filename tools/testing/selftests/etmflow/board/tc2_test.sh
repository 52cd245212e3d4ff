#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# An ETMv3.5 on CPU 0 and a PTM 1.1 on CPU 1. With those, perf record refuses context IDs and
# timestamps, and the driver ignores address filters.
board=tc2
source "$(dirname "$0")/board.sh"

# report_has_libraries_and_symbols NAME
report_has_libraries_and_symbols()
{
	run decode perf report "$1" --stdio
	expect_stdout "^# Samples: .* of event 'branches"
	expect_stdout '% +uname +ld-linux-armhf.so.3 +\[\.\] '
	expect_stdout '% +uname +libc.so.6 +\[\.\] [a-z_]{4}'
}

boot etb << 'END'
on_cpus=@etb0,contextid=0,timestamp=0
record mixed -e cs_etm/@etb0/u --per-thread busy 100 roam
record cpu -N -e cs_etm/$on_cpus/u busy 100 roam
record system -N -e cs_etm/$on_cpus/k -a -m,1M busy 1
for unit in 1:etm 2:ptm; do
	taskset -p ${unit%:*} $$ > /dev/null
	unit=${unit#*:}
	record $unit-thread -N -e cs_etm/@etb0/u --per-thread busy
	record $unit-options -N -e cs_etm/@etb0,cycacc,retstack/u --per-thread busy
	record $unit-snapshot -N -e cs_etm/@etb0/u --per-thread --snapshot=e busy
	record $unit-wrapped -N -e cs_etm/@etb0/u --per-thread -m,64K --snapshot=e busy 3000
	record $unit-kernel -N -e cs_etm/@etb0/ --per-thread busy 1
	record $unit-uname -N -e cs_etm/@etb0/u --per-thread uname
done
END
for name in mixed cpu; do
	tap_test ran_on_both_cpus "$name"
done
tap_test is_exact mixed
tap_test unpatched_perf_agrees mixed
tap_test is_exact cpu --per-cpu
tap_test is_tail system --per-cpu
# The unpatched perf never tells OpenCSD that a PTM has a return stack.
for unit in etm ptm; do
	for name in thread options snapshot; do
		tap_test is_exact "$unit-$name"
		[[ $unit-$name == ptm-options ]] || tap_test unpatched_perf_agrees "$unit-$name"
	done
	tap_test is_whole_snapshot "$unit-wrapped" 64
	tap_test is_tail "$unit-kernel"
	tap_test report_has_libraries_and_symbols "$unit-uname"
done
tap_done
