#!/bin/bash
# Stacks that look broken by skid and are not. Each gets its own reason, and is not tampered with.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

# expect_advice NAME CODE REGEX: in the JSON report and in the summary.
expect_advice() {
	expect_json "any(.advice[]; .code == \"$2\")" "$1.json"
	expect_match "$3" "$1.summary"
}

# A dump that is too small. Skid at the top of such a stack is still repaired.
build big-frame big_frame.c
step_through -o small-dump -o small-dump-sound,intel-p1 -- ./big-frame
repair small-dump
expect_score small-dump "$one_step_goal"
expect_json '.reasons.dump_too_small > .precise / 3 and .repaired > 0' small-dump.json
expect_advice small-dump dump_too_small '--call-graph dwarf,[0-9]+'
repair small-dump-sound
expect_untouched small-dump-sound
step_through -o "large-dump,dump=$(jq .suggested_dump_size small-dump.json)" -- ./big-frame
repair large-dump
expect_json '.reasons | has("dump_too_small") | not' large-dump.json

# A makecontext stack. The simulator's truth does not follow a switch of stacks, so names are used.
build coroutine coroutine.c
step_through -o context -o context-ibs,ibs -o context-sound,intel-p1 -- ./coroutine
for name in context context-ibs; do
	repair $name
	expect_advice $name context_stack makecontext
	perf script -i $name.out --no-inline -F ip,sym |
		awk -v RS= '/ (mix|step|coroutine)\n/ { seen++; rooted += / coroutine/; false += /main/ }
			END { printf "{\"seen\": %d, \"rooted\": %d, \"false\": %d}", seen, rooted, false }' \
			>$name.stacks
	expect_json '.seen > 300 and .rooted >= 0.75 * .seen and .false == 0' $name.stacks
done
repair context-sound
expect_untouched context-sound

# A forked child, which has no MMAP records of its own.
build forking lifecycle.c "$fixtures/cases/plugin.c" -pthread -ldl
step_through -o child -- ./forking fork
repair child
expect_score child "$one_step_goal"
expect_json '.unchecked == 0' child.json
child=$(tail -n 1 child.log | jq .pid)
perf script -i child --show-mmap-events -F pid >events
expect_match PERF_RECORD_MMAP2 events
! grep -q "PERF_RECORD_MMAP2 $child/" events || fail "the child has mappings of its own"

# JIT code.
build jit jit.c
step_through -o jitted -o jitted-ibs,ibs -- ./jit
for name in jitted jitted-ibs; do
	repair $name
	expect_json '.reasons.jit_code > 350 and .unchecked >= .reasons.jit_code' $name.json
	expect_advice $name jit_code 'JIT code'
	pair_records $name $name.out >pairs
	expect_json 'map(select(.[0].type == 9))[-350:] | all(.[0] == .[1])' pairs
done

# Precise, but with no dumps.
build calls calls.c
step_through -o fp,graph=fp -o lbr,graph=lbr -- ./calls
repair fp
expect_untouched fp
expect_advice fp frame_pointer_chains 'are wrong: .*skip a caller.*--auto'
repair lbr
expect_untouched lbr
expect_advice lbr lbr_chains 'no stack dumps to repair.*not affected'

# No binaries at all.
build gone recursion.c -static
step_through -o no-binaries -- ./gone
rm gone
repair no-binaries
expect_untouched no-binaries
expect_json '.unchecked == .precise and .precise == 400' no-binaries.json
expect_advice no-binaries at_risk 'at risk.*-e cycles'

# A small program from lld, whose layout some viewers get wrong.
if can_use ld.lld; then
	build lld recursion.c -fno-PIE -no-pie -fuse-ld=lld
	step_through -o small-lld,intel-p1 -- ./lld
	repair small-lld
	expect_json '.reasons.sound == .precise' small-lld.json
	expect_untouched small-lld
fi
finish
