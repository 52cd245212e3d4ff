#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ETE, with a TRBE for each CPU and the kernel at EL2.
board=armv9
source "$(dirname "$0")/board.sh"

# TRCDEVARCH of ETE has the architecture version 5, where ETMv4's has 4.
metadata_names_ete()
{
	decode perf-unpatched report thread -D > "$tmp/dump"
	expect_equal "$(grep -cE 'TRCDEVARCH\s+477[0-9a-f]5a13$' "$tmp/dump")" 2
	run etmflow stats -i "$results/thread.data" --symfs "$results/symfs"
	expect_stdout 'ETE'
	reject_stdout 'ETMv4'
}

boot trbe << 'END'
record roaming -e cs_etm//u --per-thread busy 100 roam
record cpu -N -e cs_etm//u busy
record system -N -e cs_etm//u -a busy
record snapshot -N -e cs_etm//u --per-thread --snapshot=e busy
record wrapped -N -e cs_etm//u --per-thread -m,32K --snapshot=e busy 3000
record options -N -e cs_etm/retstack,cycacc,timestamp/u busy
record range -N -e cs_etm//u --filter 'filter leaf @ /usr/bin/busy' busy 400
record kernel -e cs_etm// --kcore -m,16M busy 32
# The unpatched perf refuses a thread that has used two TRBEs.
taskset -p 1 $$ > /dev/null
record thread -N -e cs_etm//u --per-thread busy
END
for name in thread roaming snapshot; do
	tap_test is_exact "$name"
done
for name in cpu system options range kernel; do
	tap_test is_exact "$name" --per-cpu --tid-shift 0
done
tap_test is_whole_snapshot wrapped 32
tap_test unpatched_perf_agrees thread
tap_test unpatched_perf_agrees cpu --per-cpu
tap_test metadata_names_ete
tap_done
