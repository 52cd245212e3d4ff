#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Gives each fuzzer the inputs that once broke it, and its seeds.
source "$(dirname "$0")/../../selftests/etmflow/tap.sh"

findings=$(dirname "$0")/findings

# replay FUZZER FILE...
replay()
{
	[[ -f $2 ]] || fail "$2 is missing"
	"$ETMF_BUILD/fuzzers/$1" -timeout=25 -detect_leaks=0 -artifact_prefix="$tmp/" "${@:2}"
}

finding()
{
	replay "${1%/*}" "$findings/$1"
}

seeds()
{
	replay "$1" "$ETMF_BUILD/seeds/$1"/*
}

for file in "$findings"/*/*; do
	[[ -f $file ]] && tap_test finding "${file#"$findings"/}"
done
for fuzzer in "$ETMF_BUILD"/fuzzers/*; do
	tap_test seeds "${fuzzer##*/}"
done
tap_done
