#!/bin/bash
# Folded stacks against perf's, and the flame graph in a browser, hostile names included.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need objcopy
build plain calls.c
hostile='</text><script>document.documentElement.id="run"</script>]]>&'
argument=$(printf 'argument%.0s' {1..30})
long="Tree::walk<$argument>"
objcopy --redefine-sym through_plt=_Zor1AS_ --redefine-sym "with_array=$hostile" --redefine-sym $'dispatch=a;b\e[0m\xff' \
	--redefine-sym "recurse=_ZN4Tree4walkI${#argument}${argument}EEvT_" \
	--redefine-sym mix=_ZN4demo3mix17h0123456789abcdefE plain calls
step_through -o pebs -o sound,none -- ./calls
repair pebs --flamegraph graph.svg --folded-before before --folded-after after

# samples REGEX FOLDED
samples() {
	{ grep -aE -- "$1" "$2" || true; } | awk '{ sum += $NF } END { print sum + 0 }'
}

perf script -i pebs.out --no-inline -F ip,sym >in-perf
[ "$(samples . before) $(samples . after)" = "400 400" ] || fail "samples are lost"
[ "$(samples '^calls;_start;' before)" -lt 360 ] || fail "the stacks before are not damaged"
[ "$(samples '^calls;_start;' after)" = "$(grep -c ' _start$' in-perf)" ] ||
	fail "perf roots another number of stacks"
[ "$(samples ';with_switch[; ]' after)" = "$(grep -c ' with_switch$' in-perf)" ] ||
	fail "perf gives with_switch another share"
expect_match ";main;$long;.*demo::mix [0-9]+$" after
expect_match ';str(len|cmp)@plt [0-9]+$' after
expect_match ';a:b\\x1b\[0m\\xff;' after

# A resolved recording folds to the same stacks, with the callers that a popped RBP has led to.
pebs-fixup -q pebs --resolve -o resolved
pebs-fixup -q resolved --folded-after - | diff - after
build framed calls.c -fno-omit-frame-pointer
step_through -o popped,none -- ./framed
repair popped --resolve --folded-before popped.before --folded-after popped.after
[ "$(samples ';_start;' popped.before)" -lt "$(samples ';_start;' popped.after)" ] ||
	fail "no stack has gained callers"
pebs-fixup -q popped.out --folded-after - | diff - popped.after

# Stacks that a missing binary cuts short are owned up to, though no sample needed repair.
mv calls gone
repair sound --folded-after short
expect_match 'stop at a binary that is not available.*--symfs' sound.summary

"$python" -c 'import sys, xml.dom.minidom; xml.dom.minidom.parse(sys.argv[1])' graph.svg
! grep -Eq '(href|src)=|url\(|@import' graph.svg || fail "the picture is not self-contained"

# expect_legend NAME OPTION...: it has the summary's counts and words.
expect_legend() {
	repair "$@" --flamegraph legend.svg
	sed -n '/id="legend"/,/<\/g>/s/.*>\([0-9]* [a-z]*\)<.*/\1/p' legend.svg | sort >legend
	awk '$1 ~ /^(consistent|repaired|guessed|broken|unchecked|completed:)$/ && $2 { sub(":", "", $1); print $2, $1 }' \
		"$1.summary" | sort | diff - legend || fail "the legend of $1 is not the summary's"
	expect_match guessed\|repaired legend
	expect_match "$(grep -oP '[0-9.]+%(?= after)' "$1.summary") of stacks expected right" legend.svg
}

mv gone calls
step_through -o amd,zen4,dump=256 -o hybrid,events=hybrid -o mixed,events=mixed -- ./calls
step_through -o chains,zen4,graph=fp -- ./framed
expect_legend amd --complete
expect_match completed legend
expect_legend hybrid
expect_legend chains --realign
repair mixed --flamegraph legend.svg
expect_match ">$(jq '.events[] | select(.precise > 0).samples' mixed.json) samples of" legend.svg

empty=$(printf 'long%.0s' {1..50})
edit pebs "$empty" --edit no-samples
pebs-fixup -q "$empty" --flamegraph empty.svg
! sed '/<script>/,/<\/script>/d' empty.svg | grep -iw -e nan -e inf || fail "no samples give no number"

browser=$(command -v chromium || command -v chromium-browser) ||
	skip "Chromium is not installed, so the picture was not tried in a browser"
! grep -qsI /snap/ "$browser" || skip "Chromium is a snap, which cannot see the files in $PWD"

# Every sample has a stack of its own, too narrow to draw and deeper than the picture.
build paths paths.c -pthread
cp "$fixtures/tune/indexer.c" .
perf record -q -N -m 32M -e cpu-clock:u --call-graph dwarf,32768 -o real \
	sh -c './paths 6000 2 300; cc -O2 -D_GNU_SOURCE -S indexer.c' 2>stderr ||
	skip "perf cannot record: $(<stderr)"
repair real --resolve --flamegraph real.svg
# perf has a line for each function, and the graph one for each name.
perf_shares real.out --children --max-stack 1024 |
	jq -Rn '[inputs | capture("^ *(?<share>[0-9.]+)%.*\\[[.]\\] (?<name>.*?)( +- +- *| *)$")] | group_by(.name)
		| map(select(length == 1)[0] | select((.share | tonumber) > 0.3 and (.name | test("^0x|^0+$") | not))
			| { (.name): (.share | tonumber) }) | add' >real.shares
timeout 300 "$python" -B "$top_srcdir/tests/cli/visit.py" "$hostile" "$long"
