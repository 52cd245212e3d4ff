#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Faults of the cs_etm support in perf 6.12. Each test checks our perf, and then notes whether the
# unpatched one has the fault, which depends on what Debian has backported.
# shellcheck source=tools/testing/selftests/etmflow/tap.sh
source "$(dirname "$0")/../tap.sh"
# shellcheck source=tools/testing/selftests/etmflow/perf/recordings.sh
source "$(dirname "$0")/recordings.sh"

branches=(--itrace=b -F 'flags,ip,addr,sym,symoff')

# fault_if SYMPTOM COMMAND...: the command succeeds if the unpatched perf has the fault.
fault_if()
{
	if "${@:2}"; then
		note "the unpatched perf has this fault: $1"
	else
		note "the unpatched perf does not show this fault here"
	fi
}

prints()
{
	grep -qE -- "$1" "$out"
}

lacks()
{
	! prints "$1"
}

crashed()
{
	((status > 128 && status < 160))
}

fault_1_wrong_binary()
{
	record_user
	mkdir "$tmp/wrong"
	cp "$root/other" "$tmp/wrong/demo"
	input=(-i "$data" --symfs "$tmp/wrong")
	ours script "${branches[@]}"
	expect_empty "$out"
	expect_stderr '/demo.*build id [0-9a-f]+, recorded [0-9a-f]+'
	((status != 0))
	unpatched script "${branches[@]}"
	fault_if "$(wc -l < "$out") samples from another program" prints .
}

# The trace disagrees with the code, and then comes back to a part that is right.
fault_1_wrong_binary_without_build_id()
{
	record "perf per-thread; elf $root/demo; comm demo exec; mmap /demo" \
		"sync main; atoms ENE; address outer+8; atoms E; address main+8; atoms N" \
		"repeat 40; sync main+4 periodic; repeat 100; $calls; atoms E; end; end"
	ours script --itrace=be -F ip,addr,sym
	expect_stderr '/demo'
	expect_stdout "error .*Trace doesn't match instruction"
	expect_stdout 'leaf'
	head -n 1 "$out" | grep -q error
	unpatched script --itrace=be -F ip,addr,sym
	fault_if "no warning" test ! -s "$err"
}

fault_2_last_frame()
{
	local digest

	need_shared
	input=(-i "$ETMF_SHARED/bench/faults/last-frame.data" --symfs "$ETMF_SHARED/bench/root")
	digest=$(grep -oE '[0-9a-f]{64}' "$ETMF_SHARED/bench/faults/last-frame.truth.json")
	ours script --itrace=b -F ip,addr
	expect_equal "$(branch_digest)" "$digest"
	unpatched script --itrace=b -F ip,addr
	fault_if "branches are lost" test "$(branch_digest)" != "$digest"
}

branch_digest()
{
	awk '$1 != "0" && $3 != "0" { print $1, $3 }' "$out" | sha256sum | cut -d' ' -f1
}

fault_3_kernel_of_a_thread()
{
	record_kernel etm4 per-thread
	ours script "${branches[@]}"
	expect_equal "$(grep -c 'vector+0x4 => .* schedule+0x0' "$out")" 3
	unpatched script "${branches[@]}"
	fault_if "no kernel branches" lacks schedule
}

fault_4_insn_trace()
{
	record_t32
	ours script --insn-trace
	expect_equal "$(wc -l < "$out")" 62
	expect_stdout 'thumb_main\+0x2 .* insn: 4f f4 80 51$'
	expect_stdout 'thumb_leaf\+0x2 .* insn: 70 47$'
	record_user
	{ timeout 10 perf-unpatched script "${input[@]}" --insn-trace || true; } | head -n 1000 > "$out"
	fault_if "it does not end" test "$(wc -l < "$out")" = 1000
}

fault_5_ete_exceptions()
{
	record_kernel "ete contextid"
	ours script "${branches[@]}"
	expect_stdout '^ *syscall .* main\+0x18 => .* vector\+0x0'
	expect_stdout '^ *sysret .* vector\+0x8 => .* main\+0x1c'
	unpatched script "${branches[@]}"
	fault_if "no syscall flag" lacks syscall
}

fault_6_indirect_jump()
{
	record_user
	ours script "${branches[@]}"
	expect_stdout '^ *jmp .* main\+0x14 => '
	reject_stdout '^ *return .* main\+0x14 => '
	unpatched script "${branches[@]}"
	fault_if "BR is a return" prints '^ *return .* main\+0x14 => '
}

# features_test.sh has each letter.
fault_7_ignored_letters()
{
	record_user
	ours script --itrace=cf -F flags,ip
	expect_stdout '^ *call '
	reject_stdout '^ *(jcc|return) '
	expect_stderr 'itrace=f is not supported'
	unpatched script --itrace=cf -F flags,ip
	fault_if "c gives every branch" prints '^ *jcc '
}

fault_7_ignored_unit()
{
	record_processes
	ours script --itrace=i200ns -F ip
	(($(wc -l < "$out") >= 10))
	unpatched script --itrace=i200ns -F ip
	fault_if "200ns is 200 instructions" test "$(wc -l < "$out")" -lt 3
}

fault_8_pipe()
{
	record_processes
	ours script
	mv "$out" "$tmp/from-file"
	record_processes pipe
	run perf script -i - --symfs "$root" < <(cat "$data")
	expect_status 0
	expect_same "$out" "$tmp/from-file"
	run perf-unpatched script -i - --symfs "$root" < <(cat "$data")
	fault_if "no samples, status $status" lacks branches
}

fault_9_cut_file()
{
	local size

	record "perf per-thread; $demo; repeat 4; sync main+4; repeat 1000; $calls; atoms E; end" \
		"aux; end"
	size=$(stat -c %s "$data")
	truncate -s $((size / 3)) "$data"
	ours script "${branches[@]}"
	expect_status 0
	expect_stderr 'incomplete'
	(($(grep -c '^ *jcc ' "$out") > 1200))
	unpatched script "${branches[@]}"
	fault_if "status $status" crashed
}

fault_9_killed_recorder()
{
	need_shared
	input=(-i "$ETMF_SHARED/bench/faults/recorder-killed.data" --symfs "$ETMF_SHARED/bench/root")
	ours script --itrace=b -F ip,addr
	expect_stderr 'incomplete'
	expect_equal "$(branch_digest)" \
		"$(grep -oE '[0-9a-f]{64}' "$ETMF_SHARED/bench/faults/good.truth.json")"
	unpatched script --itrace=b -F ip,addr
	fault_if "no samples" lacks .
}

fault_9_bad_byte()
{
	need_shared
	input=(-i "$ETMF_SHARED/bench/faults/one-bad-byte.data" --symfs "$ETMF_SHARED/bench/root")
	ours script --itrace=be -F ip
	expect_status 0
	expect_stdout 'instruction trace error'
	(($(wc -l < "$out") > 220000))
	unpatched script --itrace=be -F ip
	fault_if "status $status" crashed
}

fault_9_bad_metadata()
{
	local offset

	record "perf per-thread; unit etm4; $demo; sync main; $calls"
	# The number of CPUs follows the record's header and type, and the version.
	offset=$(perf script "${input[@]}" -D | awk '/RECORD_AUXTRACE_INFO/ { print $(NF - 4) }')
	printf '\377\377' | dd of="$data" bs=1 seek=$((offset + 25)) conv=notrunc status=none
	ours script -D
	expect_stderr 'CS ETM Trace: '
	((status != 0)) && ! crashed
}

fault_10_unreadable_code()
{
	record "perf per-thread; $demo; sync main+16; atoms E; address 0x900000; atoms EE" \
		"address leaf; atoms E; address main+8; atoms E"
	ours script "${branches[@]}" --itrace=e
	reject_stdout 'main\+0x14 => .* leaf'
	expect_stdout 'error .* ip 0x900000 .*Failed to get instruction'
	expect_stdout '^ *tr strt .* => .* leaf\+0x0'
	unpatched script "${branches[@]}"
	fault_if "an invented branch" prints 'main\+0x14 => .* leaf'
}

fault_10_q_element()
{
	record "perf per-thread; unit etm4 q; $demo; sync main; atoms E; q 20 main+8; atoms E"
	ours script "${branches[@]}" --itrace=e
	reject_stdout 'main\+0x4 => .* main\+0x8'
	expect_stdout 'main\+0x4 => .* outer\+0x0'
	expect_stdout 'error .*unknown path'
	unpatched script "${branches[@]}" --itrace=e
	fault_if "nothing is said" lacks error
}

record_exec()
{
	record "perf ${1:-}; unit etm4 contextid timestamps; time-conv mult=1; $demo" \
		"itrace-start time=1000; sync main id=100; timestamp 1100" \
		"repeat 4; $calls; atoms E; timestamp +200; end" \
		"stamp time=3000; $other; on; address spin; timestamp 3100" \
		"repeat 4; atoms EEEE; timestamp +200; end; aux time=5000"
}

# fault_11_exec [pipe]
fault_11_exec()
{
	record_exec "$@"
	ours script --itrace=b -F comm,ip,sym,dso
	expect_equal "$(grep -cE '^ *demo .* leaf \(/demo\)' "$out")" 4
	expect_equal "$(grep -cE '^ *other .* spin \(/other\)' "$out")" 8
	ours report --stdio --itrace=b -n
	expect_stdout ' 4 +demo +demo +\[\.\] leaf'
	expect_stdout ' 8 +other +other +\[\.\] spin'
	unpatched script --itrace=b -F comm,ip,sym,dso
	fault_if "the first program is missing" lacks leaf
}

fault_12_exception_after_branch()
{
	record "perf kernel timeless; unit etm4 contextid; $kernel; $demo" \
		"sync main id=100; atoms E; exception irq outer; address vector context el=1" \
		"$handler; eret; address outer context el=0; atoms E"
	input+=(--vmlinux "$vmlinux")
	ours script "${branches[@]}"
	expect_stdout '^ *call .* main\+0x4 => .* outer\+0x0'
	expect_stdout '^ *hw int .* outer\+0x0 => .* vector\+0x0'
	unpatched script "${branches[@]}"
	fault_if "the call is lost" lacks '^ *call .* main\+0x4 => .* outer\+0x0'
}

fault_12_gap_after_branch()
{
	record "perf per-thread; $demo; sync main; atoms E; on; address leaf; atoms E"
	ours script "${branches[@]}"
	expect_stdout '^ *call .* main\+0x4 => .* outer\+0x0'
	expect_stdout '^ *tr end .* outer\+0x0 => +0 '
	unpatched script "${branches[@]}"
	fault_if "the target is lost" lacks outer
}

fault_13_cpu_list()
{
	record "perf timeless raw; unit ete contextid cpu=2; unit ete contextid cpu=3; $demo" \
		"cpu 2; sync main id=100; $calls; aux index=0" \
		"cpu 3; sync main id=100; $calls; atoms E; $calls; aux index=1"
	ours script --itrace=b -F cpu,ip,sym
	expect_equal "$(grep -c '^\[002\].* leaf' "$out")" 1
	expect_equal "$(grep -c '^\[003\].* leaf' "$out")" 2
	ours script --itrace=b -F cpu,ip,sym -C 3
	expect_equal "$(grep -c leaf "$out")" 2
	unpatched script --itrace=b -F cpu,ip,sym
	fault_if "the wrong queues, status $status" test "$(grep -c leaf "$out")" != 3
}

# The time that this takes is for make bench to judge.
fault_13_many_fragments()
{
	record "perf per-thread; $demo; repeat 3000; sync main; $calls; aux; end"
	ours script --itrace=r -F ip,sym
	expect_equal "$(grep -c leaf "$out")" 3000
}

# ETMCCER says that timestamps have 64 bits, so a full one has nine bytes and not seven.
fault_14_etmccer()
{
	local version

	for version in 1 0; do
		record "perf per-thread arch=armv7l version=$version" \
			"unit ptm timestamps ETMCCER=0x34c01ac2; $arm; sync thumb_main" \
			"repeat 5; bytes 42 81 81 81 81 81 81 81 81 0$((version + 1)); $ptm_trip; end"
		ours script "${branches[@]}"
		expect_equal "$(grep -c '^ *return .* thumb_leaf+0x2 => .* thumb_main+0xa' "$out")" 5
		reject_stderr 'not decoded'
	done
	mv "$out" "$tmp/ours"
	unpatched script "${branches[@]}"
	fault_if "packets are misread" test "$(cksum < "$out")" != "$(cksum < "$tmp/ours")"
}

tap_test fault_1_wrong_binary
tap_test fault_1_wrong_binary_without_build_id
tap_test fault_2_last_frame
tap_test fault_3_kernel_of_a_thread
tap_test fault_4_insn_trace
tap_test fault_5_ete_exceptions
tap_test fault_6_indirect_jump
tap_test fault_7_ignored_letters
tap_test fault_7_ignored_unit
tap_test fault_8_pipe
tap_test fault_9_cut_file
tap_test fault_9_killed_recorder
tap_test fault_9_bad_byte
tap_test fault_9_bad_metadata
tap_test fault_10_unreadable_code
tap_test fault_10_q_element
tap_test fault_11_exec
tap_test fault_11_exec pipe
tap_test fault_12_exception_after_branch
tap_test fault_12_gap_after_branch
tap_test fault_13_cpu_list
tap_test fault_13_many_fragments
tap_test fault_14_etmccer
tap_done
