#!/bin/bash
# The manual names exactly the options, JSON keys, reasons and variables that the program has, and
# its numbers are the program's.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?run this through make check}/tests/cli/lib.sh"
# shellcheck source=tests/cli/help.sh
. "$top_srcdir/tests/cli/help.sh"
# shellcheck source=tests/recordings/lib.sh
. "$top_srcdir/tests/recordings/lib.sh"

manual=$top_srcdir/man/pebs-fixup.1
src=$top_srcdir/src

# section NAME: its source, without quotes and font escapes.
section() {
	sed -n "/^\.SH $1\$/,/^\.SH /p" "$manual" | sed -E 's/\\-/-/g; s/\\f[BIPR]|"//g'
}

# tags SECTION: "SUBSECTION/TAG" for each tag of its tagged paragraphs.
tags() {
	section "$1" | awk '/^\.SS / { subsection = $2 }
		after_tp { for (i = 2; i <= NF; i++) if ($i != ",") print subsection "/" $i }
		{ after_tp = $1 == ".TP" }'
}

# Both forms of an option and its value's name, as in --help.
option_rows() {
	section OPTIONS | sed -n '/^\.TP$/{n;p}' |
		sed -E 's/^\.BR? //; s/ +/ /g; s/ (\[[A-Z]+\])?,/,/; s/ \[/[/'
}

expect_same_lines options <(help_rows) <(option_rows)
expect_same_lines "exit codes" <(pebs-fixup --help | grep '^Exit status' | grep -Eo '\b[0-9]+\b') \
	<(tags 'EXIT STATUS' | tr -d /)
expect_same_lines reasons <(sed -En 's/^\sREASON\(\w+, (\w+), "(\w+)".*/\L\1\/\2/p' \
	"$src/repair/verdict.c") <(tags REASONS)
expect_same_lines causes <(grep -oP '\[PF_CAUSE_\w+\] = \{ "\K\w+' "$src/report/cure.c") \
	<(tags CAUSES | tr -d /)
expect_same_lines variables <(grep -rhoP --exclude-dir wrapper 'getenv\("\K\w+' "$src") \
	<(tags ENVIRONMENT | tr -d /)
expect_same_lines "pebs-perf's variables" <(grep -rhoP 'getenv\("\K\w+' "$src/wrapper") \
	<(manual=$top_srcdir/man/pebs-perf.1 tags ENVIRONMENT | tr -d /)

# Real reports that have every key: a repair, advice, a cause, a verification, shares and an error.
simulate 40 pebs,build-ids=none,dump=64
echo 'no recording' >bad
expect_exit 2 pebs-fixup -n --verify --top --json report pebs bad
pebs-fixup -q pebs --sample-log log
jq -r 'paths | map(strings) | select(.[:-1] | index("reasons") | not)
	| "\(.[:-1] | join("."))/\(last)"' report >keys
expect_same_lines "JSON keys" keys <(tags 'JSON REPORT')
expect_same_lines "sample log keys" <(jq -r 'keys[]' log) <(tags 'SAMPLE LOG' | tr -d /)

# The values that no one report has.
{
	grep -ohP '(NOTE|WARNING), "\K\w+(?=",)' "$src"/{report,export}/advice*.c
	grep -oP '(\[PF_\w+\] =|return|\?|:) "\K[a-z_]+(?=")' "$src/report/json.c"
	grep -rh -A 12 -E '^const char \*pf_(regime|binary_status)_name' "$src" |
		sed -n '/\[\] = {/,/};/p' | grep -oP '"\K[a-z_]+(?=")'
} | sort -u >values
[ "$(wc -l <values)" -gt 40 ] || fail "the values of the JSON keys were not found in the sources"
{ section 'JSON REPORT' && section REASONS; } | grep '^\.B' | tr ' ' '\n' | sort -u >bold
[ -z "$(comm -23 values bold)" ] || fail "values are missing: $(comm -23 values bold | xargs)"

# A comment that holds a C expression stands above each line that states its value.
{
	grep -rhE '^#define PF_\w+ [^\]+$' "$top_srcdir/include"
	printf '#include <stdint.h>\n#include <stdio.h>\nint main(void) {\n'
	sed -En '/^\.\\" PF_/{s/^....//; N; s/\n[^0-9]*(0x[0-9a-f]+|[0-9]+(\.[0-9]+)?).*/ == \1/; p}' \
		"$manual" | sed -E 's/.*/if (!(&)) puts("&");/'
	printf 'fputs(PF_CHANGED_MARK, stderr);\n}\n'
} >numbers.c
expect_match 'PF_MISC_REPAIRED == 0x' numbers.c
cc -o numbers numbers.c
./numbers >wrong 2>mark
[ ! -s wrong ] || fail "the manual says that $(cat wrong)"
section MARKS >marks
expect_match "^\.B $(cat mark)\$" marks

command -v mandoc >/dev/null || skip "mandoc is not installed, so the markup was not checked"
mandoc -T lint -W warning "$top_srcdir"/man/*.1 | { ! grep -v 'date in the future'; } || fail "bad markup"
