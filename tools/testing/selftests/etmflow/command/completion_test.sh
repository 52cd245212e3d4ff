#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The bash completion, called as bash calls it.
source "$(dirname "$0")/../tap.sh"

completion=$PWD/tools/tracing/etmflow/completion.bash

# offers LINE: bash splits the words at an equals sign too.
offers()
(
	set +eEu
	trap - ERR
	# shellcheck source=/dev/null
	BASH_COMPLETION_COMPAT_DIR=/none source /usr/share/bash-completion/bash_completion
	# shellcheck source=/dev/null
	source "$completion"
	COMP_LINE=$1 COMP_POINT=${#1}
	read -ra COMP_WORDS <<< "${1//=/ = }"
	[[ $1 != *' ' ]] || COMP_WORDS+=('')
	COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
	cd "$tmp" && _etmflow etmflow 2> /dev/null
	printf '%s\n' "${COMPREPLY[@]}" | sort -u | xargs
)

commands()
{
	expect_equal "$(offers 'etmflow repo')" report
	expect_equal "$(offers 'etmflow help doc')" doctor
	expect_equal "$(offers 'etmflow nonsense --')" ''
}

every_option_of_every_command()
{
	local command

	for command in $(offers 'etmflow '); do
		[[ $command != @(help|--*) ]] || continue
		expect_equal "$(offers "etmflow $command --")" \
			"$(etmflow "$command" --help | grep -oE '^ {2,6}(-., )?--\S+' | cut -c 7- | sort | xargs)"
	done
	expect_equal "$(offers 'etmflow report --strict --symf')" --symfs
}

keywords()
{
	expect_equal "$(offers 'etmflow dump --protocol ')" 'ete etm3 etm4 ptm'
	expect_equal "$(offers 'etmflow stats --decoder=o')" opencsd
	expect_equal "$(offers 'etmflow report -s comm,ds')" comm,dso
	expect_equal "$(offers 'etmflow script -F +fl')" +flags
	expect_equal "$(offers 'etmflow ranges --reg TRCCONF')" TRCCONFIGR=
	expect_equal "$(offers 'etmflow export --format f')" 'flamegraph folded'
	expect_equal "$(offers 'etmflow report -g fr')" fractal
	expect_equal "$(offers 'etmflow report -g --symf')" --symfs
	expect_equal "$(offers 'etmflow script --insn-trace=r')" raw
	expect_equal "$(offers 'etmflow ranges -j ')" ''
}

files_and_folders()
{
	mkdir "$tmp/root"
	touch "$tmp/run.data"
	expect_equal "$(offers 'etmflow report -i ')" 'root run.data'
	expect_equal "$(offers 'etmflow report --symfs ')" root
}

traced_command()
{
	expect_equal "$(offers 'etmflow capture --cpu=1 -- etmflow repo')" report
}

tap_test commands
tap_test every_option_of_every_command
tap_test keywords
tap_test files_and_folders
tap_test traced_command
tap_done
