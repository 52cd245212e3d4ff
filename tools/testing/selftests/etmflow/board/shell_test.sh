#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "make board", with the manual's examples typed at its prompt.
source "$(dirname "$0")/../tap.sh"

manual=Documentation/trace/coresight/etmflow-boards.rst

# Prints what the board says, up to its prompt or its end.
await_prompt()
{
	local text

	while IFS= read -r -d '#' -t 300 -u "$from_board" text; do
		printf '%s#' "$text"
		[[ $text != *'~ ' ]] || return 0
	done
	echo "$text"
	return 1
}

examples_work()
{
	local line

	mkfifo "$tmp/keys"
	exec {from_board}< <(timeout 400 make board < "$tmp/keys" 2>&1; echo "make: status $?")
	exec {to_board}> "$tmp/keys"
	await_prompt > "$out" || fail "no prompt: $(tail "$out")"
	while read -r line; do
		echo "$line; echo status \$?" >&"$to_board"
		await_prompt > "$tmp/answer"
		grep -q '^status 0' "$tmp/answer" || fail "$(tail "$tmp/answer")"
		cat "$tmp/answer" >> "$out"
	done < <(sed -n '/Try::$/,/^[^ ]/s/^    //p' "$manual")
	echo exit >&"$to_board"
	cat <&"$from_board" >> "$out"

	expect_stdout 'perf record: Captured and wrote'
	expect_stdout '% +busy +busy +\[\.\] leaf'
	expect_stdout 'busy +[0-9]+ .* branches:u'
	expect_stdout 'make: status 0'
}

tap_test examples_work
tap_done
