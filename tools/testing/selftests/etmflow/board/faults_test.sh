#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The faults that the models make to order, as Linux's drivers and the decoder meet them.
board=juno
source "$(dirname "$0")/board.sh"

overflows_are_reported()
{
	local real

	real=$(grep -c ' lost ' "$results/overflow.truth")
	((real > 5)) || fail "only $real overflows"
	run etmflow stats -i "$results/overflow.data" --symfs "$results/root"
	expect_stdout "^overflow +$real "
}

# Enables a unit that has nothing to trace, and reads its OS lock after its CPU has slept.
idle_script()
{
	cat << 'END'
mkdir -p /root/.debug
cd /sys/bus/coresight/devices
echo 1 > tmc_etf0/enable_sink
echo 3 > etm1/ns_exlevel_vinst
echo 1 > etm1/enable_source
sleep 0.3
taskset 2 cat etm1/mgmt/trcoslsr > /out/os-lock
cat /sys/devices/system/cpu/cpu1/cpuidle/state1/rejected > /out/sleeps
END
}

# A unit that has lost power comes back with the lock set, which is 0xa.
os_lock_after_idle_is()
{
	(($(< "$results/sleeps") > 0)) || fail "the CPU never slept"
	expect_equal "$(< "$results/os-lock")" "$1"
}

boot overflow --kernel stock --model overflow=1000 --model idle=declared << END
record overflow -e cs_etm/@tmc_etr0/u --per-thread busy
$(idle_script)
END
tap_test is_exact overflow
tap_test overflows_are_reported
tap_test os_lock_after_idle_is 0x8

boot keep --kernel stock --model idle=keep < <(idle_script)
tap_test os_lock_after_idle_is 0x8

boot lose --kernel stock --model idle=lose < <(idle_script)
tap_test os_lock_after_idle_is 0xa
tap_done
