# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# All CPUs, user space and kernel, while four pipelines work on $size lines each.
: "${size:?}"

# The unpatched perf decodes a process against its last address map. That is right throughout if
# every new process is BusyBox, loaded at the same address.
echo 0 > /proc/sys/kernel/randomize_va_space

# The buffer holds the whole run, so that perf does not trace itself emptying it.
mkfifo control ack
perf record -o /out/perf.data -e cs_etm/@tmc_etr0,timestamp,contextid,retstack/ -a --kcore \
	-m,32M --delay -1 --control fifo:control,ack &
perf=$!
seq "$size" > lines
echo enable > control
read -r _ < ack
(
	sort -r lines | gzip > /dev/null &
	awk '{ sum[$1 % 7] += $1 * $1; n += length($1) } END { for (i in sum) print sum[i] }' lines &
	sed 's/1/one/; s/2/two/' lines | md5sum &
	for line in $(head -n $((size / 4)) lines); do
		: $((sum = sum * 3 % 1000 + line))
	done &
	wait
)
echo stop > control
wait "$perf"
