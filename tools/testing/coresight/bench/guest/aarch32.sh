# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# As much of awk as the ETB of a 32-bit board holds.
perf record -N -o /out/perf.data -e cs_etm/@etb0/u --per-thread -m,8M \
	awk 'BEGIN { for (i = 0; i < 500; i++) seen[i * i % 97] += length(sprintf("%x", i)) }'
