#!/bin/bash
# In a real zsh, Tab offers every option of --help, and the right kind of value.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?run this through make check}/tests/cli/lib.sh"
# shellcheck source=tests/cli/help.sh
. "$top_srcdir/tests/cli/help.sh"

need zsh
mkdir x-folder
touch x-file
lines=('pebs-fixup -' 'pebs-fixup --broken=' 'pebs-fixup -n x-')
wanted=("$(long_options && short_options)" 'cut keep guess' 'x-file x-folder')

# add_cases VALUE-REGEX MATCHES
add_cases() {
	local option
	for option in $(options_taking "$1"); do
		lines+=("pebs-fixup $option x-")
		wanted+=("$2")
	done
}

add_cases FILE 'x-file x-folder'
add_cases DIR x-folder
add_cases 'N|P|PCT|SAMPLE' ''

status=0
timeout 120 zsh -f "$top_srcdir/tests/cli/completion.zsh" "$top_srcdir/completions/zsh" \
	"${lines[@]}" || status=$?
[ "$status" != 77 ] || skip "zsh cannot open a pseudo-terminal"
[ "$status" = 0 ] || fail "zsh exited $status"
for i in "${!lines[@]}"; do
	if [ -n "${wanted[i]}" ]; then
		expect_same_lines "${lines[i]}" <(tr ' ' '\n' <<<"${wanted[i]}") "matches.$((i + 1))"
	elif [ -s "matches.$((i + 1))" ]; then
		fail "'${lines[i]}' offers $(cat "matches.$((i + 1))")"
	fi
done
