#!/bin/bash
# The same samples in every layout are repaired alike, and nothing else in them changes.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

layouts=(intr "events=hybrid" "events=group" "registers=ip-sp-bp" "dump=4096" "dump=65528" kernel
	"events=mixed" branches "more-fields,intr,branches,events=group,cpus=2")
outputs=()
for layout in "${layouts[@]}"; do
	outputs+=(-o "${layout%%,*},$layout")
done
build calls calls.c
step_through --samples 250 "${outputs[@]}" -o usual -o ip-sp,registers=ip-sp \
	-o extended,registers=extended,intr -o unskidded,none,registers=extended -- ./calls

for layout in usual "${layouts[@]%%,*}"; do
	repair "$layout"
	expect_score "$layout" "$one_step_goal"
	expect_only_stacks_changed "$layout"
done
expect_json '.events | map(.repaired > 0) == [true, true]' events=hybrid.json
expect_json '.events[1] | .samples > 0 and .precise == 0' events=mixed.json
expect_json '.precise < .samples' kernel.json
# The low bits of misc are 1 for a kernel-mode sample.
expect_json 'map(select(.[0].type == 9 and (.[0].misc % 8 == 1 or .[0].dump == null)))
	| length > 0 and all(.[0] == .[1])' kernel.pairs

# The newest branch names the return address that a ret has taken away.
expect_json '.after.exact == 100' branches.score

# This code keeps no frame pointer, so IP and SP are enough for nearly all of it.
repair ip-sp
expect_score ip-sp '.after.right > .before.right + 10 and .after.false <= 0.5
	and .after.harmed == 0'

# perf 6.1 cannot read SIMD registers, so these are held against their plain twins.
repair extended
expect_only_stacks_changed extended
pair_records usual.out extended.out >twins
expect_json 'map(select(.[0].type == 9) | map([.misc, .dump, (.registers | del(.ssp))]))
	| length == 250 and all(.[0] == .[1])' twins

# Undoing a call or a return moves the shadow-stack pointer back as well.
pair_records unskidded extended >before
pair_records unskidded extended.out >after
expect_json 'any(.[0].registers.ssp != .[1].registers.ssp)' before
expect_json 'map(select(.[0].registers.ssp != .[1].registers.ssp)) == []' after
finish
