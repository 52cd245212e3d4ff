# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For the suites that export the runs of compiled programs.

# shellcheck source=tools/testing/selftests/etmflow/tap.sh
source "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"
# shellcheck source=tools/testing/selftests/etmflow/traced.sh
source "$(dirname "${BASH_SOURCE[0]}")/../traced.sh"

# build_and_trace GCC_ARGUMENT...: makes $tmp/program and $tmp/perf.data.
build_and_trace()
{
	compile "$tmp/program" "$@"
	trace_program "$tmp/perf.data" "$tmp/program"
}

# export_program FORMAT [OPTION...]: into $tmp/FORMAT, with no warning.
export_program()
{
	run etmflow export --format "$1" -i "$tmp/perf.data" --binary "$tmp/program" -o "$tmp/$1" \
		--strict "${@:2}"
	expect_status 0
}

# address_of SYMBOL: in $tmp/program, in hex.
address_of()
{
	aarch64-linux-gnu-nm "$tmp/program" | sed -n "s/^0*\([0-9a-f]*\) . $1\$/\1/p"
}

# expect_line FILE LINE
expect_line()
{
	grep -qxF -- "$2" "$1" || fail "no line '$2' in: $(head -n 60 "$1")"
}

# For awk: mawk has no strtonum().
# shellcheck disable=SC2034 # for the suites
awk_hex='function hex(text, value, i) {
	for (i = 1; i <= length(text); i++)
		value = value * 16 + index("0123456789abcdef", substr(text, i, 1)) - 1
	return value + 0
}'
