# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The build cache: unpacked and compiled upstream sources, shared by every clone of one user.

ETMF_CACHE=$(realpath -m "${ETMF_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/etmflow}")

# Turns everything that an entry depends on, given on standard input, into a short key.
cache_key()
{
	sha256sum | cut -c 1-16
}

# cache_entry NAME KEY COMMAND...
#
# Prints the path of an entry. If there is none yet, COMMAND fills it: it runs in an empty folder
# that is renamed on success, so that a build that was cut short is never taken for a whole one.
cache_entry()
(
	entry=$ETMF_CACHE/$1-$2
	shift 2

	set -eo pipefail
	mkdir -p "$ETMF_CACHE"
	exec 9> "$entry.lock"
	flock 9
	if [[ ! -d $entry ]]; then
		rm -rf "$entry.partial"
		mkdir "$entry.partial"
		(
			cd "$entry.partial"
			"$@"
		) >&2
		mv "$entry.partial" "$entry"
	fi
	echo "$entry"
)
