#!/bin/bash
# pebs-perf selftest with the simulator in perf's place, which knows the truth by other means.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

# The first call steps through the program once for all of $REGIMES; each then hands over $REGIME.
# With $PLAIN the program makes no copies. Sampling starts at the root, so both take the same samples.
mkdir tools
cat >tools/perf <<END
#!/bin/bash
[ "\$1" = record ] && [ "\$2" != -h ] || exec $(command -v perf) "\$@"
while [ "\$1" != -- ]; do
	[ "\$1" != -o ] || output=\$2
	shift
done
recording=$PWD/simulated\$PLAIN-\${REGIME//[,=]/-}
for regime in \$REGIMES; do
	outputs+=(-o "$PWD/simulated\$PLAIN-\${regime//[,=]/-},\$regime")
done
root=\$(nm "\$2" | awk '\$3 == "pf_root" { print "0x5a5a0000" substr(\$1, 13) }')
[ -e "\$recording" ] || skidsim --from "\$root" --gap 60 --samples 1500 "\${outputs[@]}" -- \\
	"\$2" "\${PLAIN:+/dev/null}\$([ -n "\$PLAIN" ] || echo "\$3")" 1000
cp "\$recording" "\$output"
END
chmod +x tools/perf
PATH=$PWD/tools:$PATH

# folded TRUTH: each sample's time, stack and slots, with every address in the first copy.
folded() {
	"$python" -c 'import sys
for fields in map(str.split, open(sys.argv[1])):
    if fields[0] == "sample":
        print(fields[3], [(int(one, 16) - 0x5a5a00000000) % (7 << 12) for one in fields[7].split(",")],
              fields[9])' "$1"
}

# check CALL-GRAPH REGIME...
check() {
	local name graph=$1
	shift
	export REGIMES=$* REGIME
	for REGIME; do
		name=${REGIME//[,=]/-}
		expect_exit 0 pebs-perf selftest --call-graph "$graph" --json "$name.json" --keep "$name"
		cp stdout "$name.screen"
		echo "$name: $(<"$name.json")"
		expect_json '.samples >= 0.95 * 1500' "$name.json"
		diff <(folded "$name/perf.data.truth") <(folded "simulated-$name.truth") >wrong ||
			fail "the truth of $name is not the simulator's: $(head wrong)"
	done
}

check fp {intel-c,zen4,none},graph=fp
check dwarf intel-{a,b,c,d,p1} long late-bytes {ibs,ibs-op,ibs-new,zen4,ibs-timed,zen4-timed},address \
	ibs-fetch none clock
expect_json '.affected and .right_before < 90 and .right_after >= 99' intel-c.json
expect_json '.affected and .right_before < 50 and .right_after >= 80 and .mean_skid > 30' zen4-address.json
expect_json '.affected == false' none.json
expect_match '^Skid: +about [0-9]+ instructions' zen4-address.screen
expect_match '^Skid: +one instruction' intel-c.screen
expect_match '^Skid: +none: perf fell back to a plain event, as ' none.screen
expect_match '^Skid: +none: perf fell back to a clock, as ' clock.screen

# make accuracy takes a kept folder, and grades it alike; and a program without copies fares the same.
# $REGIMES stays as it is, so that the skids are drawn alike.
for REGIME in intel-c ibs,address zen4,address; do
	name=${REGIME//[,=]/-}
	PLAIN=-plain pebs-perf selftest --keep "$name-plain" >/dev/null || [ $? = 1 ]
	sed -E 's,^(code 5a5a00000000 .* )/.*,\1/pebs-workload,' "simulated-plain-$name.truth" >"$name-plain/perf.data.truth"
	for folder in "$name" "$name-plain"; do
		accuracy_tool accuracy --tool "$top_builddir/pebs-fixup" --kept "$folder" |
			awk '$1 == "all" { print $10 }' >"$folder.right"
	done
	expect_json ".right_after - $(<"$name.right") | fabs <= 0.1" "$name.json"
	expect_json ".right_after - $(<"$name-plain.right") | fabs <= 2" "$name.json"
done
accuracy_tool fit --gauge "$top_builddir/gauge" --misses corpus/kept/*/kept.data --kept ibs-address >misses
expect_match '^ *[7-9][0-9][.][0-9]+% +right$' misses

# with_repair COMMAND: the self-test of a pebs-fixup that runs it after the true repair.
with_repair() {
	mkdir -p fake
	cp "$top_builddir/pebs-perf" fake
	# shellcheck disable=SC2016 # For the script to expand.
	printf '#!/bin/bash\n%q "$@" || exit\ninput=${*: -3:1} output=${*: -1}\n%s\n' \
		"$top_builddir/pebs-fixup" "$1" >fake/pebs-fixup
	chmod +x fake/pebs-fixup
	expect_exit 1 fake/pebs-perf selftest --json failed.json
}

export REGIME=intel-c
# shellcheck disable=SC2016
with_repair 'cp "$input" "$output"'
expect_match '^FAILED: the repair is worse than it expects' stdout
expect_match '^Record with: perf record -e cycles --call-graph dwarf ' stdout
# The stacks of a long skid have wrong callers for these samples.
with_repair "cp $PWD/long/perf.data \"\$output\""
expect_match '^FAILED: the repair does harm' stdout
expect_json '.passed == false and .harmed > 10' failed.json
finish
