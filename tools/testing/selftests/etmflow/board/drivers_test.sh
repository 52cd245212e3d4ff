#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Runs the drivers' kselftests. All must pass on the patched kernel, and on the stock one exactly
# those that drivers.list names must fail.

# shellcheck source=tools/testing/selftests/etmflow/tap.sh
source "$(dirname "$0")/../tap.sh"
set -o pipefail

list=$(dirname "$0")/drivers.list

# Prints the list's tests that need a patch on a boot.
needing_patches()
{
	awk -v boot="$1" '!/^#/ { for (i = 3; i <= NF; i++) if ($i == boot) print $2 }' "$list" |
		sort -u
}

# results_of FOLDER ok|"not ok": a skipped test is neither.
results_of()
{
	sed -n "/# SKIP/d; s/^$2 [0-9]* //p" "$1/tap" | sort
}

# run_selftests BOARD KERNEL
run_selftests()
{
	local tests

	results=${ETMF_KEEP:-$suite_tmp}/drivers-$1-$2
	tests=$(tools/testing/coresight/board/build-selftests arm64)
	mkdir -p "$results"
	tools/testing/coresight/run-board --board "$1" --kernel "$2" --no-build --repeatable \
		--model "idle=lose,etb-size=4K,etf-size=4K" --copy "$tests/drivers/coresight" \
		--out "$results" - > "$results/tap" <<- END || fail "$(tail -n 20 "$results/tap")"
			settings() {
				grep -s . /sys/bus/coresight/devices/[et]*/* |
					grep -vE '/(wrapped|res_|traceid|etmsr)'
			}
			cd coresight
			settings > /out/before
			for name in source sink events power disable; do ./\${name}_test; done
			settings > /out/after
		END
}

patched_kernel_passes()
{
	run_selftests "$1" patched
	! grep -B 8 '^not ok' "$results/tap" || fail "a test fails"
	expect_equal "$(needing_patches "$1" | comm -23 - <(results_of "$results" ok))" ""
	! grep -A 30 -E 'WARNING:|BUG:|Oops|timeout while' "$results/console.log" ||
		fail "the kernel complains"
	# The drivers write the OS lock before they open the software lock when they probe.
	! grep -v -m 10 'write of 0x300 while locked' "$results/model.log" || fail "a model complains"
	expect_same "$results/after" "$results/before"
	note "$(results_of "$results" ok | wc -l) tests pass"
}

stock_kernel_fails()
{
	run_selftests "$1" stock
	expect_same <(results_of "$results" "not ok") <(needing_patches "$1")
	note "$(needing_patches "$1" | wc -l) tests fail"
}

every_patch_is_listed()
{
	expect_same <(awk '!/^#/ { print $1 }' "$list" | sort -u) \
		<(grep -o '^[0-9]*' drivers/hwtracing/coresight/patches/series)
}

tap_test every_patch_is_listed
tap_test patched_kernel_passes juno
tap_test stock_kernel_fails juno
tap_done
