# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# etmflow itself, as a program that has DWARF for all of its code.
perf record -N -o /out/perf.data -e cs_etm/@tmc_etr0/u --per-thread -m,32M \
	etmflow script -j1 -i etmflow/perf.data --symfs etmflow/root > /dev/null
