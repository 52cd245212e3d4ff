#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "make perf LINUX=DIR" with trees that it cannot use. A cache of its own keeps the real one whole.
# shellcheck source=tools/testing/selftests/etmflow/tap.sh
source "$(dirname "$0")/../tap.sh"

build_from()
{
	ETMF_CACHE=$tmp/cache run tools/perf/build-perf patched "$1" "$tmp/perf" \
		"$ETMF_BUILD/lib/libetmflow.a"
}

listing()
{
	(cd "$1" && find . -printf '%p %s %T@\n' | sort)
}

other_folder_is_refused()
{
	build_from "$tmp"
	expect_status 1
	expect_stderr 'is not a Linux source tree'
}

# The first patches fit, and must not have touched the tree.
unfitting_tree_is_refused_and_left_alone()
{
	local source files before tree="$tmp/my linux"

	source=$(cat "$ETMF_BUILD/obj/perf-source")
	mapfile -t files < <(sed -n 's|^+++ b/||p' tools/perf/patches/*.patch)
	mkdir "$tree"
	(cd "$source" && cp --parents Makefile tools/perf/MANIFEST "${files[@]}" "$tree")
	chmod -R u+w "$tree"
	echo > "$tree/tools/perf/util/header.c"
	before=$(listing "$tree")
	build_from "$tree"
	expect_status 1
	expect_stderr 'perf-header.*\.patch does not fit .*my linux.*Linux 6\.12'
	expect_equal "$(listing "$tree")" "$before"
	[[ ! -e $tmp/perf ]]
}

tap_test other_folder_is_refused
tap_test unfitting_tree_is_refused_and_left_alone
tap_done
