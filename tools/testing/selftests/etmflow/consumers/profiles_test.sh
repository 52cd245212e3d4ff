#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The programs that read the lcov, llvm, autofdo and bolt exports.

# shellcheck source=tools/testing/selftests/etmflow/command/profiles.sh
source "$(dirname "$0")/../command/profiles.sh"

# BOLT's tools tell what they are by the name under which they are run.
PATH=/usr/lib/llvm-19/bin:$PATH
lopsided=$programs/lopsided.c
clang=(clang --target=aarch64-linux-gnu -O2 -g -fdebug-info-for-profiling)

genhtml_shows_the_coverage()
{
	local source="$tmp/<script>\"x';.c"

	cp "$programs/counted.c" "$source"
	build_and_trace -O0 -g -static-pie "$source"
	export_program lcov
	run genhtml --branch-coverage -o "$tmp/html" "$tmp/lcov"
	expect_status 0
	expect_empty "$err"
	expect_stdout 'functions.*\(8 of 9 functions\)'
	expect_stdout "branches.*\($(sed -n 's/^BRH://p' "$tmp/lcov") of $(grep -c ^BRDA "$tmp/lcov") "
	cat "$tmp"/html/*/*.gcov.html > "$tmp/page"
	grep -qE 'lineCov"> +1000 :.*handlers\[i' "$tmp/page"
	grep -qE 'lineNoCov"> +0 :.*abort' "$tmp/page"
}

# hot_way_comes_first WAY [ARGUMENT]
hot_way_comes_first()
{
	"${clang[@]}" -fuse-ld=lld -o "$tmp/program" "$lopsided"
	trace_program "$tmp/perf.data" "$tmp/program" "${@:2}"
	export_program llvm
	llvm-profdata merge --sample -o "$tmp/merged" "$tmp/llvm"
	run llvm-profdata show --sample --function=decide "$tmp/merged"
	expect_stdout "calls: $1:4950"
	for profile in llvm merged; do
		run "${clang[@]}" -Werror -fprofile-sample-use="$tmp/$profile" -S -o - "$lopsided"
		expect_status 0
		expect_equal "$(sed -n '/^decide:/,$s/^\tbl\t//p' "$out" | head -n 1)" "$1"
	done
}

# Lines of "FUNCTION > INLINED... SITE COUNT" for the sites that ran. llvm-profgen also gives the
# instructions that have no line, at an offset of nearly 2^16.
sites_of()
{
	llvm-profdata merge --sample --text -o - "$1" | awk '
		{ depth = match($0, /[^ ]/) - 1; name = depth ? $1 $2 : $1; sub(/:[0-9:]+$/, "", name) }
		!depth || $2 !~ /^[0-9]/ { path[depth] = (depth ? path[depth - 1] " > " : "") name; next }
		$2 && $1 + 0 < 60000 { print path[depth - 1], $1, $2 }' | sort
}

llvm_profgen_makes_the_same_profile()
{
	cat > "$tmp/main.cc" <<'END'
#include <algorithm>
int numbers[400];
int main(int argc, char **)
{
	for (int i = 0; i < 400; i++)
		numbers[i] = i * 77 + argc;
	for (int &number : numbers)
		number %= 331;
	std::sort(numbers, numbers + 400, [](int a, int b) { return a > b; });
	return numbers[0];
}
END
	"${clang[@]}" -o "$tmp/program" "$tmp/main.cc"
	trace_program "$tmp/perf.data" "$tmp/program"
	export_program llvm
	export_program autofdo
	grep -vx 0 "$tmp/autofdo" > "$tmp/ranges"
	llvm-profgen --binary "$tmp/program" --unsymbolized-profile "$tmp/ranges" -o "$tmp/profgen"
	sites_of "$tmp/llvm" > "$tmp/ours"
	sites_of "$tmp/profgen" > "$tmp/theirs"
	expect_same "$tmp/ours" "$tmp/theirs"
	grep -qE ' > .* > .* [0-9]+\.[0-9]+: ' "$tmp/ours" || fail "no inlined site has a discriminator"
}

llvm_reads_awkward_names()
{
	printf '%s\n' 'void odd(void) asm("[<script>\"a\";b:1 c\n#");' 'void odd(void) {}' \
		'int main(void) { odd(); }' > "$tmp/main.c"
	"${clang[@]}" -O0 -o "$tmp/program" "$tmp/main.c"
	trace_program "$tmp/perf.data" "$tmp/program"
	export_program llvm
	run llvm-profdata show --sample "$tmp/llvm"
	expect_status 0
	expect_stdout '^Function: \?<script>"a";b\?1 c\?#: 1, 1, '
	expect_stdout 'calls: \?<script>"a";b\?1 c\?#:1$'
}

line_tables_alone_are_too_little()
{
	clang --target=aarch64-linux-gnu -O2 -gline-tables-only -o "$tmp/program" "$lopsided"
	trace_program "$tmp/perf.data" "$tmp/program"
	run etmflow export --format llvm -i "$tmp/perf.data" --binary "$tmp/program"
	expect_stderr "add -fdebug-info-for-profiling"
}

create_gcov_reads_autofdo()
{
	build_and_trace -O2 -gdwarf-4 "$lopsided" "$@"
	export_program autofdo
	create_gcov --profiler=text --profile "$tmp/autofdo" --binary "$tmp/program" \
		--gcov "$tmp/gcov" --gcov_version=1
	run dump_gcov --gcov_version=1 "$tmp/gcov"
	expect_stdout '^decide total:[0-9]+ head:5000$'
	expect_stdout ' first_way:4950$'
	expect_stdout ' second_way:50$'
	expect_stdout '^  4: mix total:[1-9]'
}

# Debian's writes garbage for the name of an inlined function, so there is none.
create_llvm_prof_reads_each_of_two_binaries()
{
	printf '%s\n' 'int work(int, char **);' 'int main(int c, char **v)' '{' \
		'	return work(c, v) + work(c, v);' '}' > "$tmp/main.c"
	compile "$tmp/libwork.so" -O2 -fno-inline -gdwarf-4 -shared -fPIC -Dmain=work "$lopsided"
	build_and_trace -O0 -gdwarf-4 "$tmp/main.c" "$tmp/libwork.so"
	etmflow export --format autofdo -i "$tmp/perf.data" -o "$tmp/profiles/"
	for binary in program libwork.so; do
		head -n 1 "$tmp/profiles/$binary.autofdo" | grep -x '[0-9][0-9]*'
		create_llvm_prof --profiler=text --profile "$tmp/profiles/$binary.autofdo" \
			--binary "$tmp/$binary" --format=text --out "$tmp/$binary.prof"
	done
	grep -E '^main:[1-9]' "$tmp/program.prof"
	grep -A 1 '^first_way:' "$tmp/libwork.so.prof" | grep -x ' 2: 9900'
}

# edges_of FUNCTION: the counts of the edges between its blocks, as BOLT has them, in order of size.
edges_of()
{
	llvm-bolt "$tmp/program" -o "$tmp/unused" -data "$tmp/fdata" --print-cfg --print-only="$1" |
		grep '^ *Successors:' | grep -oE 'count: [0-9]+' | cut -d ' ' -f 2 | sort -n | xargs
}

bolt_optimises_the_program()
{
	"${clang[@]}" "$@" -Wl,--emit-relocs -o "$tmp/program" "$lopsided"
	trace_program "$tmp/perf.data" "$tmp/program" second > "$tmp/before"
	export_program bolt
	perf2bolt --pa -p "$tmp/bolt" -o "$tmp/fdata" "$tmp/program"
	# Into the loop, round it, and out; and each way, there and back.
	expect_equal "$(edges_of main)" "1 1 4999"
	expect_equal "$(edges_of decide)" "50 50 4950 4950"

	llvm-bolt "$tmp/program" -o "$tmp/faster" -data "$tmp/fdata" -reorder-blocks=ext-tsp \
		-reorder-functions=cdsort -split-functions
	run emulate "$tmp/faster" second
	expect_status 0
	expect_same "$out" "$tmp/before"
	expect_equal "$(aarch64-linux-gnu-objdump --disassemble=decide "$tmp/faster" |
		sed -n 's/.*\tbl\t.*<\(.*\)>$/\1/p' | head -n 1)" second_way
}

tap_test genhtml_shows_the_coverage
tap_test hot_way_comes_first first_way
tap_test hot_way_comes_first second_way argument
tap_test llvm_profgen_makes_the_same_profile
tap_test llvm_reads_awkward_names
tap_test line_tables_alone_are_too_little
tap_test create_gcov_reads_autofdo -pie
tap_test create_gcov_reads_autofdo -static
tap_test create_llvm_prof_reads_each_of_two_binaries
tap_test bolt_optimises_the_program -pie -fuse-ld=lld
tap_test bolt_optimises_the_program -no-pie
tap_done
