# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# The steps of a user who traces by hand, and then with etmflow capture. It runs after steps.sh.

enable_and_sleep()
{
	put 1 etm1/enable_source && sleep 1
}

# The ETF only passes the trace on to the ETR.
read_the_wrong_sink()
{
	put 1 tmc_etr0/enable_sink && put 1 etm1/enable_source && cat /dev/tmc_etf0
}

put "0x1000 0x2000" etm1/addr_range
step in_use put 0x1000 etm1/addr_start
step long_range put "0xffffff80080830000 0xffffff80080840000" etm1/addr_range
step opcodes etmflow capture --filter 0xa9bf7bfd-0xd65f03c0 -- busy
step long_filter etmflow capture --filter 0xffffff80080830000-0xffffff80080840000 -- busy
put 0 etm1/mode
step mode etmflow doctor

exec 7> /dev/cpu_dma_latency
printf '\0\0\0\0' >&7
put 1 etm1/reset
put "0x1000 0x2000" etm1/addr_range
put 2 etm1/addr_idx
put 0x1000 etm1/addr_start
step wrong_sink read_the_wrong_sink
put 0 etm1/enable_source
put 0 tmc_etr0/enable_sink

# An unpatched kernel WARNs when it stops a unit that lost its state, so there the CPU stays awake.
[ ! -d /sys/bus/coresight/devices/etm1/last_session ] || exec 7>&-
put 1 etm1/reset
put 1 tmc_etf0/enable_sink
step idle enable_and_sleep
step late put "0x1000 0x2000 1" etm1/addr_range
step busy etmflow doctor
step refused etmflow capture -- busy
put 0 etm1/enable_source
exec 7>&-

capture etr --filter leaf -- busy 250
capture etf --sink tmc_etf0 --filter leaf -- busy 250
capture etb --sink etb0 --filter leaf -- busy 250
capture library --filter raise --filter __tls_get_addr -- busy 64
capture sleepy --cpu 1 --filter __arm64_sys_sync -- sh -c 'sync; sleep 1; sync; :'
# shellcheck disable=SC2016 # $PPID is for the inner shell
capture interrupted -- sh -c 'kill -INT $PPID; exec sleep 20'
