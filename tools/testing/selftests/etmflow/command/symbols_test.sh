#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The names of functions, binaries and threads.

# shellcheck source=tools/testing/selftests/etmflow/command/demo.sh
source "$(dirname "$0")/demo.sh"

# report_of ELF PACKETS: leaves "COUNT NAME" lines.
report_of()
{
	record "elf $1; $2"
	run etmflow report -i "$tmp/perf.data" --image "${3:-$1}" -nq -t '|' --sort sym
	expect_status 0
	sed -i 's/^[^|]*|//; s/|\[.\]//' "$out"
}

names_are_demangled()
{
	assemble "$tmp/program" <<'END'
_ZNSt6vectorIiSaIiEE9push_backERKi: nop; nop; nop
_ZN4core3fmt5write17h0123456789abcdefE: nop; nop
_Znonsense: b .
END
	report_of "$tmp/program" "sync 0x401000; atoms E"
	expect_output <<'END'
3 std::vector<int, std::allocator<int> >::push_back
2 core::fmt::write
1 _Znonsense
END
	record_demo
	decode script --no-demangle
	expect_stdout ' _ZN5space4leafEi\+0x0 '
}

aliases_are_settled_as_in_perf()
{
	assemble "$tmp/program" <<'END'
	.macro	alias name, binding, size
	.\binding \name; .type \name, %function; .size \name, \size
\name:
	.endm
	alias weak_one, weak, 16; alias __strong, local, 16
	nop; nop; nop; nop
	alias local_one, local, 12; alias __global, globl, 12
	nop; nop; nop
	alias __underscored, globl, 8; alias plain, globl, 8; alias plain_and_long, globl, 8
	nop; nop
	alias sized, local, 4; alias sizeless, globl, 0; alias after_it, globl, 0
	b	.
END
	report_of "$tmp/program" "sync 0x401000; atoms E"
	expect_stdout '^4 __strong$'
	expect_stdout '^3 __global$'
	expect_stdout '^2 plain_and_long$'
	reject_stdout "[$]x"
}

function_inside_another()
{
	assemble "$tmp/program" <<'END'
	.type outer, %function; .size outer, 16
	.type inner, %function; .size inner, 4
outer:	nop
inner:	nop
	nop; nop
	nop; b .
END
	report_of "$tmp/program" "sync 0x401000; atoms E"
	expect_output <<<$'3 outer\n2 0x0000000000001010\n1 inner'
}

thumb_bit_is_not_part_of_the_address()
{
	arm-linux-gnueabihf-as -o "$tmp/program.o" <<'END'
	.syntax unified; .thumb
	.thumb_func
first:	nop; nop.w; nop
	.thumb_func
second:	nop.w; b .
END
	arm-linux-gnueabihf-ld -Ttext=0x8000 -e 0x8000 -o "$tmp/program" "$tmp/program.o"
	report_of "$tmp/program" "sync first; atoms E"
	expect_output <<<$'3 first\n2 second'
}

stripped_library_has_exports_and_stubs()
{
	assemble "$tmp/library.so" -shared -s <<'END'
	.globl	exported; .type exported, %function; .size exported, 4
exported: b	_ZN5space8importedEv
END
	report_of "$tmp/library.so" "sync 0x401000; atoms EE; address 0x401000"
	expect_output <<<$'4 space::imported@plt\n1 exported'
}

debug_file_is_found_by_build_id()
{
	local id folder

	id=$(aarch64-linux-gnu-readelf -n "$root/bin/demo" | awk '/Build ID/ { print $3 }')
	folder=$tmp/usr/lib/debug/.build-id/${id:0:2}
	mkdir -p "$tmp/bin" "$folder"
	aarch64-linux-gnu-strip -o "$tmp/bin/demo" "$root/bin/demo"
	record_demo
	decode report --symfs "$tmp"
	expect_stdout '48.00% .* 0x0000000000001018$'

	assemble "$folder/${id:2}.debug" --build-id <<<'another: nop'
	decode report --symfs "$tmp"
	reject_stdout another

	aarch64-linux-gnu-objcopy --only-keep-debug "$root/bin/demo" "$folder/${id:2}.debug"
	decode report --symfs "$tmp"
	expect_stdout '48.00% .* work$'
}

control_characters_are_neutralised()
{
	local escape=$'\033'

	mkdir "$tmp/bin"
	aarch64-linux-gnu-objcopy --redefine-sym "work=wo${escape}rk" "$root/bin/demo" "$tmp/bin/de${escape}mo"
	record "perf per-thread; elf $root/bin/demo; comm \"a${escape}[2J\" exec
		mmap /bin/de${escape}mo; mmap /bin/lo${escape}st start=0x500000 size=0x1000
		sync main; $demo_path; sync 0x500000; atoms E"
	decode script --symfs "$tmp"
	expect_stdout ' a\?\[2J .* wo\?rk\+0x0 \(/bin/de\?mo\)'
	expect_stderr '/bin/lo\?st: missing'
	for command in script report stats; do
		decode "$command" --symfs "$tmp"
		reject_stdout "$escape"
		reject_stderr "$escape"
	done
}

json_survives_any_name()
{
	local latin1=$'caf\xe9\\' utf8=$'caf\xc3\xa9'

	record_demo "mmap /bin/$latin1 start=0x500000 size=0x1000
		mmap /bin/$utf8 start=0x600000 size=0x1000
		sync 0x500000; atoms E; sync 0x600000; atoms E"
	decode stats --json
	expect_stdout '"file": "/bin/caf\\\\xe9\\\\",'
	expect_stdout '"file": "/bin/caf\\u00E9",'
}

tap_test names_are_demangled
tap_test aliases_are_settled_as_in_perf
tap_test function_inside_another
tap_test thumb_bit_is_not_part_of_the_address
tap_test stripped_library_has_exports_and_stubs
tap_test debug_file_is_found_by_build_id
tap_test control_characters_are_neutralised
tap_test json_survives_any_name
tap_done
