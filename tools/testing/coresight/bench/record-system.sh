# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# Makes the benchmark's input juno-system, on the emulated board.
mv bench /
perf record -o /out/perf.data -e cs_etm/timestamp,retstack/ -a --kcore -m,32M -- \
	sh -c '/bench/sortfmt 40 > /dev/null & busy 20000; wait'
mkdir /out/symfs
cp -a /bench /bin /lib /usr /out/symfs/
cp -a /root/.debug /out/
