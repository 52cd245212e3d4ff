#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The other suites rely on mktrace, so its output is checked here by a reader that is not ours.

# shellcheck source=tools/testing/selftests/etmflow/tap.sh
source "$(dirname "$0")/../tap.sh"

# In this program, start+4 calls start+12, which returns to start+8, which jumps to start.
# perf_follows_the_flow OPTIONS_OF_PERF UNIT
perf_follows_the_flow()
{
	[ -x /usr/bin/perf ] || skip "Debian's perf is not installed"
	mktrace -o "$tmp/perf.data" <<-END
		perf $1; elf "$ETMF_BUILD/cases/a64-sync.elf"; unit $2
		comm demo exec; mmap /a64-sync.elf; itrace-start
		sync start id=100; timestamp 100
		repeat 2; atoms EE; address back; atoms E; end
		atoms E; timestamp 200; aux time=300; exit time=400
	END
	/usr/bin/perf script -i "$tmp/perf.data" --symfs "$ETMF_BUILD/cases" --itrace=b -F ip,addr |
		awk '$1 != "0" && $3 != "0" { print $1, $3 }' > "$tmp/branches"
	printf '400004 40000c\n40000c 400008\n400008 400000\n%.0s' 1 2 > "$tmp/expected"
	expect_same "$tmp/expected" "$tmp/branches"
}

# bytes_are SCRIPT HEX
bytes_are()
{
	expect_equal "$(mktrace -e "$1" | od -An -v -tx1 | tr -d ' \n')" "$2"
}

# is_refused SCRIPT MESSAGE
is_refused()
{
	run mktrace -o "$tmp/out" -e "# a comment" -e "$1"
	expect_status 1
	expect_stderr "line 2: .*$2"
	[ ! -e "$tmp/out" ] || fail "a file was written"
}

tap_test perf_follows_the_flow per-thread etm4
tap_test perf_follows_the_flow "per-thread version=0" etm4
tap_test perf_follows_the_flow "per-thread snapshot" etm4
tap_test perf_follows_the_flow "per-thread raw" ete
tap_test perf_follows_the_flow raw "etm4 contextid timestamps"
tap_test bytes_are $'ATOMS e\r' f7
tap_test bytes_are "bytes 01 u16:0x100+2 str:\"a ;\" zeros:1" 01020161203b0000
tap_test bytes_are "output frames; bytes 11 23" 21110123000000000000000000000002
tap_test is_refused "address nowhere" "neither a number nor a known symbol"
tap_test is_refused "address 0x400000 short1" "does not fit"
tap_test is_refused "on twice" "does not take 'twice'"
tap_test is_refused "unit ptm; commit 1" "not a statement for this protocol"
tap_test is_refused "comm demo" "'perf' must come first"
tap_test is_refused "repeat 2; on" "has no 'end'"
tap_done
