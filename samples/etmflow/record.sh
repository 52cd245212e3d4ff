# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# "make sample" runs this on the emulated juno.
mv bench /
chmod +x /bench/sortfmt
perf record -o /out/perf.data -e cs_etm//u --per-thread /bench/sortfmt 3
