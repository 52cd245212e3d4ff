#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ETMv4 under a 32-bit kernel, in Arm and Thumb code. Its context ID is the thread's, times 256,
# plus the ASID.
board=a7-etm4
source "$(dirname "$0")/board.sh"

boot etb --cpus 1 << 'END'
record thread -e cs_etm/@etb0/u --per-thread busy
record cpu -N -e cs_etm/@etb0/u busy
record system -N -e cs_etm/@etb0/u -a busy
record snapshot -N -e cs_etm/@etb0/u --per-thread --snapshot=e busy
record wrapped -N -e cs_etm/@etb0/u --per-thread -m,32K --snapshot=e busy 3000
record options -N -e cs_etm/@etb0,retstack,cycacc,timestamp/u busy
record range -N -e cs_etm/@etb0/u --filter 'filter leaf @ /usr/bin/busy' busy 400
END
for name in thread snapshot; do
	tap_test is_exact "$name"
done
for name in cpu options range; do
	tap_test is_exact "$name" --per-cpu --tid-shift 8
done
# perf itself calls the kernel's helpers in [vectors], of which there is no file.
tap_test is_tail system --per-cpu --tid-shift 8
tap_test is_tail wrapped
tap_test unpatched_perf_agrees thread
tap_done
