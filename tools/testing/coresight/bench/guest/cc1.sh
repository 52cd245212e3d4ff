# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# GCC's compiler proper optimises a small program.
cp -a compiler/. /
perf record -o /out/perf.data -e cs_etm/@tmc_etr0/u --per-thread -m,32M \
	/usr/lib/gcc/aarch64-linux-gnu/*/cc1 -quiet -fpreprocessed -O3 -g -o /dev/null compiler/program.i
