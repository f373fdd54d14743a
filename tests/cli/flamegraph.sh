#!/bin/bash
# Folded stacks against perf's, and the flame graph in a browser, hostile names included.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need objcopy
build plain calls.c
hostile='</text><script>document.documentElement.id="run"</script>]]>&'
objcopy --redefine-sym "with_array=$hostile" --redefine-sym $'dispatch=a;b\e[0m\xff' \
	--redefine-sym recurse=_ZN4Tree4walkIiEEvT_ \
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
expect_match ';main;Tree::walk<int>;.*demo::mix [0-9]+$' after
expect_match ';str(len|cmp)@plt [0-9]+$' after
expect_match ';a:b\\x1b\[0m\\xff;' after

# A resolved recording folds to the same stacks.
pebs-fixup -q pebs --resolve -o resolved
pebs-fixup -q resolved --folded-after - | diff - after

# Stacks that a missing binary cuts short are owned up to, though no sample needed repair.
mv calls gone
repair sound --folded-after short
expect_match 'stop at a binary that is not available.*--symfs' sound.summary

"$python" -c 'import sys, xml.dom.minidom; xml.dom.minidom.parse(sys.argv[1])' graph.svg
! grep -Eq '(href|src)=|url\(|@import' graph.svg || fail "the picture is not self-contained"

browser=$(command -v chromium || command -v chromium-browser) ||
	skip "Chromium is not installed, so the picture was not tried in a browser"
! grep -qsI /snap/ "$browser" || skip "Chromium is a snap, which cannot see the files in $PWD"
{
	sed '$d' graph.svg
	echo '<script><![CDATA['
	cat "$top_srcdir/tests/cli/flamegraph-probe.js"
	echo ']]></script></svg>'
} >probed.svg
flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
	--disable-component-update --disable-sync "--user-data-dir=$PWD/profile")
[ "$(id -u)" != 0 ] || flags+=(--no-sandbox)
timeout 120 "$browser" "${flags[@]}" --dump-dom "file://$PWD/probed.svg" >dom 2>browser.log ||
	fail "Chromium has failed: $(tail -n 3 browser.log)"
expect_match data-weight dom
sed -n 's/.*data-probe="\([^"]*\)".*/\1/p' dom | base64 -d >probe.json
jq --arg hostile "$hostile" '. + { $hostile }' probe.json >seen.json
expect_json '.scripts == 2 and .rootId == "" and [.hostile] - .names == []
	and (.hovered | test("^main: [0-9]+ samples.*% of it repaired; in all .*% before, .*% after"))
	and .damagedBefore > 0 and .repairedAfter > 0 and .mainAfter > 1.1 * .mainBefore
	and .width < 1000 and (.zoomedWidth | round) == .plot and (.resetWidth - .width | fabs) < 0.1' \
	seen.json
expect_json '(.legend | add) == 400 and .barsAreInside
	and (.searches | map(.names)) == [["with_switch"], ["Tree::walk<int>"], []]
	and (.views | map([.name] + .shown))
		== [["Before", true, false], ["After", false, true], ["Both", true, true]]
	and all(.views[]; .fits) and (.views | map(.top | round) | unique | length) == 1' seen.json
expect_json ".searches[0].said | capture(\"(?<share>[0-9.]+)% after\").share | tonumber
	- $(samples ';with_switch[; ]' after) / 4 | fabs <= 0.051" seen.json
