#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Raw dumps with the user's images, and the listing of their packets.

source "$(dirname "$0")/../tap.sh"
source "$(dirname "$0")/dumps.sh"

loop=$suite_tmp/loop
build_loop "$loop"
pass="atoms EE; address main+4; atoms E"

# make_dump STATEMENTS
make_dump()
{
	mktrace -o "$tmp/dump" -e "elf $loop; $1"
}

expect_one_pass()
{
	expect_status 0
	expect_equal "$(cat "$out")" "$(loop_ranges "$@")"
}

a_wrapped_buffer_and_an_elf_file_are_enough()
{
	make_dump "output frames id-period=2; sync main; repeat 40; $pass; end; sync main; $pass"
	tail -c +49 "$tmp/dump" > "$tmp/wrapped"
	run etmflow ranges -i "$tmp/wrapped" --image "$loop"
	expect_one_pass 10
	expect_stderr "ID 0x10: ETMv4, assuming TRCCONFIGR="
	expect_stderr "before the first A-sync"

	run etmflow report --stdio -i "$tmp/wrapped" --image "$loop" --reg TRCIDR2=0x488
	expect_stdout "60\.00%.* main"
	expect_stdout "40\.00%.* leaf"
	reject_stderr "TRCIDR2="
}

assumptions_are_not_losses()
{
	make_dump "sync main; $pass"
	run etmflow ranges --strict -i "$tmp/dump" --image "$loop"
	expect_one_pass 0
}

a_dump_comes_through_a_pipe()
{
	make_dump "output tpiu; sync main; $pass"
	run etmflow ranges -i - --image "$loop" < <(cat "$tmp/dump")
	expect_one_pass 10
	run etmflow ranges -i <(cat "$tmp/dump") --image "$loop"
	expect_one_pass 10
	run etmflow ranges -i /dev/null
	expect_status 1
	expect_stderr "/dev/null is empty"
}

images_go_where_they_are_put()
{
	local first

	first=$(aarch64-linux-gnu-readelf -lW "$loop" | awk '$1 == "LOAD" { print $3; exit }')
	make_dump "sync 0xffff000000400000; atoms EE; address 0xffff000000400004; atoms E"
	aarch64-linux-gnu-objcopy -O binary "$loop" "$tmp/flat"
	for image in "$loop@$(printf 0x%x $((0xffff000000000000 + first)))" \
		"$tmp/flat@0xffff000000400000"; do
		run etmflow ranges -i "$tmp/dump" --image "$image"
		expect_one_pass 0 0xffff000000400000
	done
}

an_unusable_image_is_refused()
{
	make_dump "sync main; $pass"
	aarch64-linux-gnu-objcopy --only-keep-debug "$loop" "$tmp/debug"
	run etmflow ranges -i "$tmp/dump" --image "$tmp/debug"
	expect_status 1
	expect_stderr "debug holds no code"

	run etmflow ranges -i "$tmp/dump" --image "$loop.o"
	expect_status 1
	expect_stderr "has no load segments, so say where"

	{ head -c 18 "$loop" && printf '\076' && tail -c +20 "$loop"; } > "$tmp/x86"
	run etmflow ranges -i "$tmp/dump" --image "$tmp/x86"
	expect_status 1
	expect_stderr "x86 is not Arm code"
}

no_sync_names_the_id_and_the_setting()
{
	make_dump "output frames; repeat 300; bytes f7 95 01; end"
	run etmflow ranges -i "$tmp/dump" --image "$loop"
	expect_status 1
	expect_stderr "ID 0x10 has 900 bytes but no A-sync"
	expect_stderr "TRCSYNCPR"
}

older_protocols_are_told_apart()
{
	arm-linux-gnueabihf-as -o "$tmp/a32.o" <<< $'main: nop; nop; bl leaf; b main\nleaf: nop; bx lr'
	arm-linux-gnueabihf-ld -e 0x8000 -Ttext=0x8000 -o "$tmp/a32" "$tmp/a32.o"
	mktrace -o "$tmp/dump" -e "output frames; elf $tmp/a32
		unit etm3; sync main; repeat 50; atoms EEEEE; address main+12; atoms E; end
		unit ptm; sync main; repeat 50; atoms E; address main+12; atoms E; end"
	run etmflow stats --json --strict -i "$tmp/dump" --image "$tmp/a32"
	expect_status 0
	expect_stderr "ID 0x10: ETMv3"
	expect_stderr "ID 0x12: PTM"
	expect_equal "$(json_number instructions)" 600
	run etmflow stats -i "$tmp/dump" --image "$tmp/a32" --protocol etm4 --id 0x12
	expect_status 1
	expect_stderr "looks like PTM trace, not ETMv4"
	run etmflow stats -i "$tmp/dump" --image "$tmp/a32" --protocol ptm --id 0x12
	expect_status 0
	reject_stderr "looks like"
}

a_wrong_protocol_is_refused_though_it_would_decode()
{
	# To PTM these are an I-sync at 0x400000, in the image, and atoms.
	make_dump "output raw; sync main; repeat 200; $pass; end; async; bytes 08 00 00 40 00 21 84 84"
	run etmflow ranges -i "$tmp/dump" --image "$loop" --protocol ptm
	expect_status 1
	expect_stderr "looks like ETMv4 trace, not PTM"
	expect_equal "$(cat "$out")" ""
}

packets_are_listed_at_their_file_offsets()
{
	make_dump "output frames; unit etm4; bytes f7 f7; async; info; atoms EEN; unit etm4; async
		info; timestamp 300; cpu 0; address main+4 long32; bytes 08 f7; barrier; async"
	run etmflow dump -i "$tmp/dump"
	expect_status 0
	tr -s ' ' < "$out" | tail -n +2 > "$tmp/got"
	cat > "$tmp/expected" <<-END
		00000001 10 (2 bytes: not synchronised)
		00000003 10 00 00 00 00 00 00 00 00 00 00 00 80 A-sync
		00000010 10 01 01 00 trace info
		00000013 10 fb atoms EEN
		00000015 12 00 00 00 00 00 00 00 00 00 00 00 80 A-sync
		00000022 12 01 01 00 trace info
		00000025 12 02 ac 02 timestamp 300
		00000029 10 9a 01 00 40 00 address 0x400004
		0000002e 10 08 bad packet
		00000031 10 (1 byte: not synchronised)
		00000040 -- barrier: trace was lost here
		00000051 10 00 00 00 00 00 00 00 00 00 00 00 80 A-sync
	END
	expect_same "$tmp/got" "$tmp/expected"
}

tap_test a_wrapped_buffer_and_an_elf_file_are_enough
tap_test assumptions_are_not_losses
tap_test a_dump_comes_through_a_pipe
tap_test images_go_where_they_are_put
tap_test an_unusable_image_is_refused
tap_test no_sync_names_the_id_and_the_setting
tap_test older_protocols_are_told_apart
tap_test a_wrong_protocol_is_refused_though_it_would_decode
tap_test packets_are_listed_at_their_file_offsets
tap_done
