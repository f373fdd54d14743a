#!/bin/bash
# One step of skid in frames and code that need more than undoing a push.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

# try PROGRAM: steps through it, repairs the recording and scores that.
try() {
	step_through -o "$1.data" -- "./$1"
	repair "$1.data"
	expect_score "$1.data" "$one_step_goal"
}

for frame in realigned allocating realigned_and_allocating; do
	build $frame frames.c -DFRAME=$frame
	try $frame
done

build recursion recursion.c
try recursion
build recursion-fp recursion.c -O0
try recursion-fp
expect_json '.before.false > 3' recursion-fp.data.score

# After pop %rbp perf stops even when IP and registers agree.
step_through -o epilogue,intel-p1 -- ./recursion-fp
repair epilogue
expect_score epilogue '.before.right < 98 and .after.exact == 100'
expect_json '.reasons.epilogue == .repaired' epilogue.json

build signals signals.c
try signals
step_through -o signals.ibs,ibs -- ./signals
repair signals.ibs
expect_score signals.ibs '.after.right >= 95 and .after.harmed <= 0.5'

build stale-cfi stale_cfi.s
try stale-cfi
expect_json '.reasons.stale_cfi > 0' stale-cfi.data.json

# Recursion deeper than the callers that are compared, with a ret under stale CFI.
build descend descend.s
step_through --gap 23 -o descend.pebs -o descend.ibs,ibs,address -- ./descend
repair descend.pebs
expect_score descend.pebs '.before.right < 70 and .after.right == 100'
repair descend.ibs
expect_score descend.ibs '.after.harmed <= 0.5 and .after.children_error <= 3'

build far-frame far_frame.c
step_through -o far-frame.ibs,ibs,address -- ./far-frame
repair far-frame.ibs
expect_json '.unchecked == 0' far-frame.ibs.json
expect_score far-frame.ibs '.after.right >= 99 and .after.harmed <= 0.5'

build holes holes.c
step_through --gap 20 -o holes.ibs,ibs,dump=16384 -- ./holes
repair holes.ibs
expect_score holes.ibs '.after.right >= 80 and .after.short == 0 and .after.harmed <= 0.5'

# A live frame is not taken for stale because no pointer to its function can be found.
build offsets offsets.c
step_through --gap 20 -o offsets.ibs,ibs,address -- ./offsets
repair offsets.ibs
expect_score offsets.ibs '.after.right >= 70 and .after.short == 0 and .after.harmed <= 0.5'

build red-zone red_zone.c -O1
step_through --gap 20 -o red-zone.pebs -o red-zone.ibs,ibs -- ./red-zone
repair red-zone.pebs
expect_score red-zone.pebs "$one_step_goal"
repair red-zone.ibs
expect_score red-zone.ibs '.after.right >= 80 and .after.short == 0 and .after.harmed <= 0.5'

# Where RSP is loaded, the dump is of the other stack. By timer, as stepping misses a switch.
build ping-pong ping_pong.c
skidsim --samples 600 -o switch.pebs -o switch.ibs,ibs -- ./ping-pong
build working ping_pong.c -DWORK=1 -fno-omit-frame-pointer
skidsim --samples 600 -o working.ibs,zen4 -- ./working
for name in switch.pebs switch.ibs working.ibs; do
	repair $name
	expect_json '.reasons.other_stack > 0' $name.json
	expect_score $name '.after.short <= 1 and .after.harmed <= 0.5'
	# A sample from before a switch is never lent the stack that was switched to, or a part of it.
	! grep other_stack $name.misses || fail "$name was lent a wrong stack"
done

build clock clock.c
step_through --buildid-dir "$HOME/.debug" -o clock.data -- ./clock
repair clock.data
expect_score clock.data "$one_step_goal"
expect_json '.objects[] | select(.path == "[vdso]") | .verified and .samples > 50' clock.data.json
finish
