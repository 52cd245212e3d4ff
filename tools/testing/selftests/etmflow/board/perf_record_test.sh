#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What perf record saves of the trace units and of the drivers' tracepoints, and what it says of a
# sink that is out of reach.
# Hardware that the models lack is made by mounting over its files in sysfs.

# shellcheck source=tools/testing/selftests/etmflow/tap.sh
source "$(dirname "$0")/../tap.sh"

# on_board BOARD [OPTION...]: runs the script on standard input, and leaves its files in $suite_tmp/BOARD.
on_board()
{
	{
		cat <<- 'END'
			devices=/sys/bus/coresight/devices
			record() {
				name=$1
				shift
				perf record -N -B -o "/out/$name.data" "$@" -- true > "/out/$name.log" 2>&1
				echo "status $?" >> "/out/$name.log"
			}
			replace() { echo "$2" > /tmp/value && mount --bind /tmp/value "$devices/$1"; }
		END
		cat
	} | tools/testing/coresight/run-board --board "$1" --no-build --out "$suite_tmp/$1" \
		--seed "${ETMF_SEED:-0}" --model etb-size=4K "${@:2}" - \
		> "$suite_tmp/$1.log" 2>&1 || sed 's/^/# /' "$suite_tmp/$1.log"
}

# saved BOARD/NAME REGISTER VALUE...: one value for each CPU that has the register.
saved()
{
	run perf report -D -i "$suite_tmp/$1.data"
	expect_equal "$(awk -v name="$2" '$1 == name { print $2 }' "$out" | xargs)" "${*:3}"
}

# says BOARD/NAME STATUS [CPU]: the CPU that has no path, if there is one.
says()
{
	run cat "$suite_tmp/$1.log"
	expect_stdout "^status $2$"
	expect_equal "$(sed -n 's/.*CPU \([0-9]*\) has no path to sink.*/\1/p' "$out")" "${3:-}"
}

# drivers_report BOARD/NAME PATTERN
drivers_report()
{
	run etmflow stats -i "$suite_tmp/$1.data" --symfs "$suite_tmp/${1%/*}/root"
	expect_stderr "$2"
}

# The CPUs are kept awake for the first recording.
on_board juno --model idle=lose <<- 'END'
	exec 7> /dev/cpu_dma_latency
	printf '\0\0\0\0' >&7
	perf record -N -B -o /out/wrapped.data -C 1 -e cs_etm/@etb0/u -e 'coresight:*' taskset 2 busy
	exec 7>&-
	perf record -N -B -o /out/idle.data -C 1 -e cs_etm//u -e 'coresight:*' sleep 1
END
tap_test drivers_report juno/wrapped "etb0 \(the sink of etm1\) filled up"
tap_test drivers_report juno/idle "etm1 lost its state in CPU idle"

on_board juno <<- 'END'
	record reachable -e cs_etm/@tmc_etr0/u
	mount -t tmpfs none $devices/etm1/connections
	record per-cpu -e cs_etm/@tmc_etr0/u
	record per-thread -e cs_etm/@tmc_etr0/u --per-thread
	record other-cpu -e cs_etm/@tmc_etr0/u -C 0
	replace etm1/trcidr/trcidr0 0x28000ca1
	record retstack -e cs_etm/retstack/u --per-thread
END
tap_test says juno/reachable 0
tap_test says juno/per-cpu '[1-9][0-9]*' 1
tap_test says juno/per-thread 0 1
tap_test says juno/other-cpu 0
tap_test saved juno/retstack TRCCONFIGR 1000 0

on_board armv9 <<- 'END'
	record own-trbe -e cs_etm/@trbe1/u -C 1
	record other-trbe -e cs_etm/@trbe1/u -C 0
	perf record -N -B -o /out/full.data -C 1 -m ,8K -e cs_etm//u -e 'coresight:*' taskset 2 busy
	replace ete1/mgmt/trcdevarch ""
	record devarch -e cs_etm//u --per-thread
END
tap_test says armv9/own-trbe 0
tap_test says armv9/other-trbe '[1-9][0-9]*' 0
tap_test drivers_report armv9/full "trbe1 .*filled up"
tap_test saved armv9/devarch TRCDEVARCH 47705a13

tap_done
