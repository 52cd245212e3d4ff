#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ETMv3.5, and then PTM 1.1. With those, perf record refuses context IDs and
# timestamps, and the driver ignores address filters.
board=tc2
source "$(dirname "$0")/board.sh"

report_has_libraries_and_symbols()
{
	run decode perf report uname --stdio
	expect_stdout "^# Samples: .* of event 'branches"
	expect_stdout '% +uname +ld-linux-armhf.so.3 +\[\.\] '
	expect_stdout '% +uname +libc.so.6 +\[\.\] [a-z_]{4}'
}

for ptm in off on; do
	boot "ptm-$ptm" --cpus 1 --model "ptm-first=$ptm" <<- 'END'
		record thread -e cs_etm/@etb0/u --per-thread busy
		record options -N -e cs_etm/@etb0,cycacc,retstack/u --per-thread busy
		record wrapped -N -e cs_etm/@etb0/u --per-thread -m,64K --snapshot=e busy 3000
		record uname -N -e cs_etm/@etb0/u --per-thread uname
	END
	tap_test is_exact thread
	tap_test is_exact options
	tap_test is_tail wrapped
	tap_test unpatched_perf_agrees thread
	tap_test report_has_libraries_and_symbols
done
tap_done
