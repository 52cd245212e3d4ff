#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "git clone" and "make install", into a scratch folder.
source "$(dirname "$0")/installed.sh"

files()
{
	(cd "$1" && find . ! -type d | sort)
}

installs_from_a_clone()
{
	clone
	make -C "$checkout" -j "$(nproc)" install prefix="$usr"
	expect_equal "$(git -C "$checkout" status --porcelain)" ''
	run env PKG_CONFIG_PATH="$usr/lib/pkgconfig" pkg-config --cflags --libs libetmflow
	expect_stdout "^-I$usr/include -L$usr/lib -letmflow *$"
}

# The files are readable by all, whatever the umask.
destdir_leaves_no_trace()
{
	local stage="$tmp/a stage"

	umask 077
	make -C "$checkout" install DESTDIR="$stage" prefix=/opt/etmflow
	expect_same <(files "$stage/opt/etmflow") <(files "$usr")
	expect_equal "$(find "$stage/opt" ! -perm -o=r)" ''
	expect_equal "$(grep -rlF "$stage" "$stage"; find "$stage" -lname '/*')" ''
	grep -qx prefix=/opt/etmflow "$stage/opt/etmflow/lib/pkgconfig/libetmflow.pc"
}

relative_prefix_is_refused()
{
	run make -C "$checkout" install prefix=here
	expect_status 2
	expect_stderr 'prefix must be an absolute path'
}

# In the tree, whose perf is built already.
perf_goes_beside_the_systems()
{
	make -o perf install-perf O="$ETMF_BUILD" DESTDIR="$tmp/root" prefix=/usr
	[[ ! -e $tmp/root/usr/bin/perf ]]
	run "$tmp/root/usr/bin/etmflow-perf" report "${sample[@]}" --stdio
	expect_status 0
	expect_stdout msort_with_tmp
	cmp "$tmp/root/usr/libexec/etmflow/perf" "$ETMF_BUILD/bin/perf"
	make uninstall DESTDIR="$tmp/root" prefix=/usr
	expect_equal "$(files "$tmp/root")" ''
}

uninstall_takes_only_its_own()
{
	touch "$usr"/{bin/perf,lib/libother.so}
	make uninstall prefix="$usr"
	expect_equal "$(files "$usr" | xargs)" './bin/perf ./lib/libother.so'
}

tap_test installs_from_a_clone
tap_test destdir_leaves_no_trace
tap_test relative_prefix_is_refused
test_installed
tap_test perf_goes_beside_the_systems
tap_test uninstall_takes_only_its_own
tap_done
