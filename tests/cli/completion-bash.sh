#!/bin/bash
# The bash completion offers every option of --help, and the right kind of value after each.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?run this through make check}/tests/cli/lib.sh"
# shellcheck source=tests/cli/help.sh
. "$top_srcdir/tests/cli/help.sh"
# shellcheck source=completions/bash/pebs-fixup
. "$top_srcdir/completions/bash/pebs-fixup"

# The builtin works only under readline, which it asks to complete paths.
compopt() {
	echo "<$2>"
}

# offered WORD...: for the last word, as readline would call for it.
offered() {
	local function word=${*: -1}
	function=$(complete -p pebs-fixup | awk '{ print $(NF - 1) }')
	COMP_WORDS=(pebs-fixup "$@")
	COMP_CWORD=$#
	"$function" pebs-fixup "${word#=}" "${COMP_WORDS[COMP_CWORD - 1]}"
	[ ${#COMPREPLY[@]} = 0 ] || printf '%s\n' "${COMPREPLY[@]}"
}

# expect_offer WANTED WORD...
expect_offer() {
	local got
	got=$(offered "${@:2}" | paste -sd ' ')
	[ "$got" = "$1" ] || fail "'${*:2}' completes to '$got', not '$1'"
}

expect_same_lines options <(long_options) <(offered --)
expect_offer '--folded-before --folded-after' perf.data --fol
expect_offer '<default>' per
expect_offer '<default>' -- -
expect_offer 'cut keep guess' --broken ''
expect_offer 'cut keep guess' --broken =
expect_offer guess --broken = g
expect_offer '' --compress = ''
expect_offer '<default>' --compress ''
for option in $(options_taking FILE); do
	expect_offer '<default>' "$option" ''
done
for option in $(options_taking DIR); do
	expect_offer '<dirnames>' "$option" ''
	expect_offer '<dirnames>' "$option" = ''
done
for option in $(options_taking 'N|P|PCT|SAMPLE'); do
	expect_offer '' "$option" ''
done

# pebs-perf borrows perf's, which bash-completion loads.
_completion_loader() {
	eval "_$1() { :; }"
}
# shellcheck source=completions/bash/pebs-perf
. "$top_srcdir/completions/bash/pebs-perf"
complete -p pebs-perf >borrowed
expect_match '-F _perf pebs-perf' borrowed
