#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Stacks through a real kernel, on two CPUs: with page faults, signals, a fork and thread switches.
board=armv9
source "$(dirname "$0")/board.sh"

# Each of busy's four tasks calls leaf() 32 times, and takes a signal.
stacks_are_whole()
{
	decode etmflow export "$1" --format folded --per-thread --strict > "$tmp/folded"
	expect_equal "$(grep -c ';leaf ' "$tmp/folded") $(grep -c ';work;leaf ' "$tmp/folded")" "4 4"
	expect_equal "$(grep -c ';main;work;leaf ' "$tmp/folded")" 2
	expect_equal "$(grep -cE ';work;raise;(.*;)?take_signal ' "$tmp/folded")" 4
	expect_equal "$(awk '{ sum += $NF } END { print sum }' "$tmp/folded")" \
		"$(decode etmflow stats "$1" | awk '$1 == "instructions" { print $2 }')"
	expect_equal "$(decode etmflow report "$1" --calls -q --sort sym -S leaf,take_signal |
		awk '{ print $4, $2 }' | xargs)" "leaf 128 take_signal 4"
}

kernel_frames_stand_on_their_callers()
{
	run decode etmflow export kernel --format folded
	expect_stdout ';_start;.*;main;work;raise;.*;el0t_64_sync;.*;__arm64_sys_tgkill[; ]'
	expect_stdout ';_start;.*;main;.*fork;.*;el0t_64_sync;.*;copy_process[; ]'
}

boot stacks --repeatable << 'END'
record user -e cs_etm//u busy 32
record kernel -e cs_etm// --kcore -m,16M busy 32
END
tap_test stacks_are_whole user
tap_test stacks_are_whole kernel
tap_test kernel_frames_stand_on_their_callers
tap_done
