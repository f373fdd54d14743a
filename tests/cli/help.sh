# shellcheck shell=bash
# For tests that hold a description of the options against --help. Sourced after lib.sh.

# Lines such as "-o, --output FILE" and "--resolve".
help_rows() {
	pebs-fixup --help | sed -En 's/^ {2,6}((-., )?--[a-z-]+( [A-Z]+\b|\[=[A-Z]+\])?).*/\1/p'
}

long_options() {
	help_rows | grep -Eo -- '--[a-z-]+'
}

short_options() {
	help_rows | grep -Eo '^-[a-zA-Z]'
}

# options_taking VALUE-REGEX: both forms of each.
options_taking() {
	help_rows | sed -En "s/,//; s/ ($1)\$//p" | tr ' ' '\n'
}

# expect_same_lines WHAT WANTED GOT: in any order, and not none.
expect_same_lines() {
	sort -u "$2" >wanted.lines
	sort -u "$3" >got.lines
	[ -s wanted.lines ] || fail "found no $1 to compare"
	diff wanted.lines got.lines >&2 || fail "$1: '<' is missing above, and '>' is too much"
}
