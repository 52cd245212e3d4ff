# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# For the scripts that run on a board.

# record NAME OPTION...: makes /out/NAME.data, and begins a part of the truth with that name.
record()
{
	name=$1
	shift
	echo "part $name" > /dev/truth
	perf record -o "/out/$name.data" "$@" > "/out/$name.log" 2>&1
	echo $? > "/out/$name.status"
}

# The build-id cache holds the vDSO, through which signal handlers return.
save_build_ids()
{
	cp -a /root/.debug /out/ 2> /dev/null || true
}
