#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What truth-diff forgives the unpatched perf, and what it does not.
source "$(dirname "$0")/../tap.sh"

# Two buffers of 1000 branches. An interrupt comes straight after branch 300.
truth()
{
	seq 2000 | awk '{ print "0 1 0 b", $1, $1 "0" }
		$1 == 300 { print "0 1 0 x 3000 ff" }
		$1 % 1000 == 0 { print "0 1 0 off 1 0"; print "0 1 0 end 0 0" }'
}

# after_edit SED_COMMAND STATUS [OPTION]
after_edit()
{
	seq 2000 | sed "$1" | awk '{ print "1 [000] jmp", $1, "=>", $1 "0" }' > "$tmp/decoded"
	run truth-diff "${@:3}" <(truth | grep -v "${3:+never} x ") < "$tmp/decoded"
	expect_status "$2"
}

tap_test after_edit '' 0
tap_test after_edit 1000d 1
for lost in 300d 990,1000d 1700,2000d; do
	tap_test after_edit "$lost" 0 --unpatched
done
for wrong in 299d 990,998d 600,1000d 995,1001d 300p 2000p 995s/5/6/; do
	tap_test after_edit "$wrong" 1 --unpatched
done
tap_done
