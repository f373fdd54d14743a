#!/bin/bash
# A seeded run of a C++ program with virtual calls and recursion, under each kind of skid.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need c++
build libruntime.so runtime.c -shared -fPIC -ffreestanding -fno-tree-loop-distribute-patterns
c++ -std=c++17 -O1 -foptimize-sibling-calls -c "$fixtures/tune/interpreter.cpp"
c++ -no-pie -static-libstdc++ -static-libgcc -o interpreter interpreter.o "$PWD/libruntime.so"
outputs=()
for regime in intel-c long late-bytes ibs ibs-{op,fetch,new}; do
	outputs+=(-o "$regime,$regime")
done
for regime in intel-{a,b,d,p1}; do
	outputs+=(-o "$regime,$regime,samples=500")
done
step_through --from "$(address_of_main interpreter)" --gap 20 --samples 1500 "${outputs[@]}" \
	-o ibs-pipe,ibs,container=pipe -o ibs-address,ibs,address -o ibs-raw,ibs,raw \
	-o zen4,zen4,address -- ./interpreter

repair intel-c
expect_score intel-c '.before.right < 87 and .after.right >= 99.6 and .after.exact >= 98
	and .after.false <= 0.15 and .after.harmed == 0'
for regime in intel-{a,b,d}; do
	repair "$regime" --broken=cut
	expect_score "$regime" "$one_step_goal"
	repair "$regime"
	expect_score "$regime" '.after.right >= 99.5 and .after.harmed == 0'
done

repair intel-p1
expect_score intel-p1 '.after.right >= 99.6 and .after.false == 0 and .after.harmed == 0'

repair long
expect_score long ".before.right < 58 and .after.right >= 97 and .after.harmed <= 0.3 and $honest"
expect_json '.inferred > 0 and .deduced + .inferred == .repaired' long.json

repair late-bytes
expect_score late-bytes '.after.right >= 98 and .after.false <= 0.5 and .after.harmed <= 0.1'

for found in intel-c:one_step late-bytes:late_stack long:long_skid; do
	expect_json ".events[0].regime == \"${found#*:}\"" "${found%:*}.json"
done

ibs_goal=".before.right < 38 and .after.right >= 90 and .after.harmed <= 0.3
	and .after.children_error <= 1.5 and .after.area >= 98.5 and $honest"
for regime in ibs ibs-{op,fetch}; do
	repair "$regime"
	expect_score "$regime" "$ibs_goal"
done
ibs_right=$(jq .after.right ibs.score)

# shellcheck disable=SC2002 # The input must not be seekable.
cat ibs-pipe | pebs-fixup - -o - --sample-log ibs-pipe.log >ibs-pipe.out 2>ibs-pipe.summary
expect_score ibs-pipe "$ibs_goal and .after.right >= $ibs_right - 3"

repair ibs-address
expect_score ibs-address "$ibs_goal and .after.right > $ibs_right and .after.short == 0"
expect_json 'any(.advice[]; .code == "no_data_addresses")' ibs.json
expect_match 'add -d to perf record' ibs.summary
repair ibs-raw
expect_score ibs-raw "$ibs_goal and .after.exact > $(jq .after.exact ibs-address.score)"
repair zen4
expect_score zen4 "$ibs_goal"
# The simulated skids have means of 90 and 53.
expect_json '(.events[0].mean_skid / 90 - 1 | fabs) < 0.2' zen4.json
expect_json '(.events[0].mean_skid / 53 - 1 | fabs) < 0.2' ibs-address.json
for regime in ibs-address ibs-raw ibs-fetch long; do
	expect_json 'all(.advice[]; .code != "no_data_addresses")' "$regime.json"
done

repair ibs-new
expect_untouched ibs-new
expect_json '.reasons.fixed_ibs == .precise' ibs-new.json
expect_score ibs-new "$honest"
repair ibs-new --realign
expect_score ibs-new "$ibs_goal"

# The start-up: constructors called through tables, and calls between libraries.
c++ -o with-libraries interpreter.o
step_through --gap 20 --samples 600 -o start-up,ibs -- ./with-libraries
repair start-up
expect_score start-up '.after.right >= 90 and .after.harmed <= 0.5'

# Cutting trades right stacks for few false ones.
repair long --broken=cut
expect_score long '.after.right >= 90 and .after.false <= 1 and .after.harmed <= 0.3'
for regime in ibs ibs-address start-up; do
	repair "$regime" --broken=cut
	expect_score "$regime" '.after.right >= 75 and .after.false <= 2 and .after.harmed <= 0.5'
done
repair ibs-new --realign --broken=cut
expect_score ibs-new '.after.right >= 82 and .after.false <= 1 and .after.harmed <= 0.3'

# main_share FILE: main's Children column in perf report.
main_share() {
	perf report -i "$1" --stdio --no-inline --children -g none --sort symbol 2>/dev/null |
		awk '$3 == "[.]" && $4 == "main" { print $1 + 0 }'
}
jq -n "{ before: $(main_share intel-c), after: $(main_share intel-c.out) }" >main.json
expect_json '.before < 90 and .after >= 99' main.json
finish
