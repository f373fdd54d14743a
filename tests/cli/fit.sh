#!/bin/bash
# The fit lowers its loss, gives the same file each time, and accounts for every inferred sample.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

build calls calls.c
step_through --samples 200 -o ibs,ibs -- ./calls
for name in first second; do
	accuracy_tool fit --gauge "$top_builddir/gauge" --afresh --steps 1 -o $name.c ibs >$name.report
done
cmp first.c second.c
cc -fsyntax-only -Werror -I "$top_srcdir/include" first.c
awk '$1 == "loss" { fell = $4 + 0 < $2 } END { exit !fell }' first.report ||
	fail "the loss did not fall: $(cat first.report)"
expect_match '^Of 200 inferred samples' first.report
expect_match '% +outscored, by (calls|paths)$' first.report
awk '/%/ { sum += $1 } END { exit !(sum > 99.9 && sum < 100.1) }' first.report ||
	fail "the shares do not add up: $(cat first.report)"
