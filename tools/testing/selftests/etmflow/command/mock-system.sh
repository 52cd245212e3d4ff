# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Makes a /sys, /dev and /proc of plain files under $root, for --root.

# set_files FOLDER NAME=VALUE...
set_files()
{
	local file

	for file in "${@:2}"; do
		[[ ${file%%=*} != */* || -d $1/${file%%/*} ]] || mkdir -p "$1/${file%%/*}"
		echo "${file#*=}" > "$1/${file%%=*}"
	done
}

# add_device NAME OUTPUTS [FILE=VALUE...]
add_device()
{
	local output port=0

	mkdir -p "$devices/$1/connections"
	for output in $2; do
		ln -s "../../$output" "$devices/$1/connections/out:$((port++))"
	done
	set_files "$devices/$1" "${@:3}"
}

# add_etm4 NAME CPU OUTPUT
add_etm4()
{
	add_device "$1" "$3" cpu="$2" enable_source=0 reset=1 mode=0x8000000 syncfreq=0x9 \
		nr_addr_cmp=0x2 addr_idx=0x0 'addr_range=0x0 0x0' event_vinst=0x1 ns_exlevel_vinst=0x4 \
		mgmt/trcconfig=0x1 mgmt/trctraceid=$((16 + 2 * $2)) trcidr/trcidr0=0x28000ea1 \
		trcidr/trcidr1=0x4100f403 trcidr/trcidr2=0x488
}

# add_etm3 NAME CPU OUTPUT ETMIDR
add_etm3()
{
	add_device "$1" "$3" cpu="$2" enable_source=0 reset=1 mode=0x1 sync_freq=0x400 \
		nr_addr_cmp=0x4 addr_idx=0x0 'addr_range=0x0 0x0' addr_acctype=0x0 enable_event=0x6f \
		traceid=$((16 + 2 * $2)) mgmt/etmcr=0xc860 mgmt/etmidr="$4" mgmt/etmccer=0x344008f2
}

# add_sink NAME OUTPUT FILE=VALUE...
add_sink()
{
	add_device "$@" enable_sink=0
	printf 'sixteen bytes...' > "$root/dev/$1"
}

empty_system()
{
	# shellcheck disable=SC2154 # tap.sh sets it
	cd "$tmp" || return
	root=$tmp/root
	devices=$root/sys/bus/coresight/devices
	cpus=$root/sys/devices/system/cpu
	mkdir -p "$devices" "$cpus" "$root"/{dev,proc}
	echo 0-1 > "$cpus/online"
	: > "$root/dev/cpu_dma_latency"
}

juno_system()
{
	empty_system
	add_etm4 etm0 0 funnel0
	add_etm4 etm1 1 funnel0
	add_device funnel0 tmc_etf0
	add_sink tmc_etf0 replicator0 mgmt/rsz=0x400
	add_device replicator0 "tpiu0 tmc_etr0"
	add_device tpiu0 "" enable_sink=0
	add_sink tmc_etr0 "" buffer_size=1048576
}

# Each CPU has a sink of its own.
split_system()
{
	empty_system
	add_etm4 etm0 0 tmc_etf0
	add_etm4 etm1 1 tmc_etf1
	add_sink tmc_etf0 "" mgmt/rsz=0x400
	add_sink tmc_etf1 "" mgmt/rsz=0x400
}

# An ETMv3.5 and a PTM.
etm3_system()
{
	empty_system
	add_etm3 etm0 0 etb0 0x410cf250
	add_etm3 etm1 1 etb0 0x411cf312
	add_sink etb0 "" mgmt/rdp=0x800
}

armv9_system()
{
	empty_system
	add_etm4 ete0 0 ""
	add_etm4 ete1 1 ""
	add_device trbe0 "" enable_sink=0
	add_device trbe1 "" enable_sink=0
}

show_system()
{
	grep -r . "$devices" | sort
}
