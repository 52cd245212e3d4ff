# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# perf's own tests of CoreSight, unchanged, under our "perf test" on $board. Unlike the other
# suites, they decode in the guest.

# shellcheck source=tools/testing/selftests/etmflow/board/board.sh
source "$(dirname "${BASH_SOURCE[0]}")/board.sh"

tests=("Check Arm CoreSight" "ASM Pure Loop" "Memcpy 16k" "Thread Loop 10" "Thread Loop 2"
	"Unroll Loop")

# A later Linux 6.12 may bring more. "CoreSight decoding" is ours, and needs no board.
none_is_left_out()
{
	expect_equal "$(grep CoreSight "$results/list" | grep -vc 'CoreSight decoding')" \
		"${#tests[@]}"
}

perf_test_passes()
{
	tail -n 1 "$results/$1.log" | grep -qE "$1.*: Ok$" ||
		fail "$(grep -a -m 20 FAIL "$results/$1.log"; tail -n 8 "$results/$1.log")"
}

# A grep whose output is thrown away need not wait for the last of millions of samples.
guest_script()
{
	cat << 'END'
cat > /usr/bin/grep << 'GREP'
#!/bin/sh
[ /proc/$$/fd/1 -ef /dev/null ] && set -- -q "$@"
exec /bin/grep "$@"
GREP
chmod +x /usr/bin/grep
END
	echo 'perf test list > /out/list 2>&1'
	printf 'for name in %s; do\n' "${tests[*]@Q}"
	# shellcheck disable=SC2016 # $name is for the guest
	echo 'perf test -vv "$name" > "/out/$name.log" 2>&1; done'
}

# The snapshot test gives perf one second to start, which --slow 1 makes 500 million instructions.
truth_options=()
boot upstream --slow 1 --append lockdep.prove_locking=0 --timeout "${ETMF_TIMEOUT:-600}" \
	< <(guest_script)
for name in "${tests[@]}"; do
	tap_test perf_test_passes "$name"
done
tap_test none_is_left_out
tap_done
