#!/bin/bash
# Recordings made with -g on Intel and AMD, whose chains of frame pointers are the interrupt's.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need c++

# record NAME OPTION...
record() {
	c++ -std=c++17 -o "$1.program" "$fixtures/tune/raytracer.cpp" "${@:2}"
	step_through --skip 200000 --gap 40 --samples 1000 -o "$1,zen4,graph=fp" \
		-o "$1.pipe,zen4,graph=fp,container=pipe" -o "$1.pebs,graph=fp" -- "./$1.program" 1000000000
}

record framed -O0
# Its leaves have no frame, so a chain that starts in one lacks a caller.
record frameless-leaves -O2 -fno-inline -fno-omit-frame-pointer -momit-leaf-frame-pointer
record none -O2 -fomit-frame-pointer

# mend NAME GOAL: the goal is a share of the samples that the code without frame pointers leaves.
mend() {
	repair "$1"
	expect_untouched "$1"
	expect_match "are wrong: .*start in another function.*--auto" "$1.summary"
	expect_match "next: pebs-fixup --auto $1 " "$1.summary"
	expect_exit 1 pebs-fixup -n --min-right 70 "$1"
	repair "$1" --realign --min-right 70
	checked=$(jq '1 - .unchecked / .precise' "$1.json")
	expect_score "$1" ".before.right < 70 and $checked > 0.8 and .after.right >= $2 * $checked
		and .after.harmed <= 0.3 and .expected_right <= .after.right + 3"
	cp "$1.out" "$1.again"
	repair "$1.again" --realign
	expect_untouched "$1.again"
	expect_json ".expected_right - $(jq .expected_right "$1.json") | fabs <= 1" "$1.again.json"
}

for name in framed frameless-leaves; do
	mend $name 90
	mend $name.pebs 98
done
expect_json '.reasons.skipped_caller > 0' frameless-leaves.json
expect_json '.reasons | .call > 0 and .ret > 0' framed.pebs.json

# No chain shows which of two callers a frameless helper had, but their own samples do.
build jumper jumper.c -fno-omit-frame-pointer
step_through --skip 200000 --gap 41 --samples 2000 -o jumps,zen4,graph=fp -- ./jumper
repair jumps --realign
expect_score jumps '.after.right >= 85'

# shellcheck disable=SC2002 # The input must not be seekable.
cat framed.pipe | pebs-fixup --realign - -o - --sample-log framed.pipe.log >framed.pipe.out \
	2>framed.pipe.summary
expect_score framed.pipe ".after.right >= $(jq .after.right framed.score) - 3"

# Without frame pointers only the first entry is real, and no caller is made up.
for name in none none.pebs; do
	repair $name --realign
	expect_score $name '.after.false < .before.false / 4 and .after.harmed == 0 and .expected_right < 5'
	expect_json '.reasons.garbage > 0 and any(.advice[]; .code == "garbage")' $name.json
	expect_match 'without frame pointers, such as .*/none.program' $name.summary
done

# The frames of a kernel that the skid ran into go, from a chain and from a dump.
step_through --skip 200000 --gap 40 -o fixed,ibs-new -- ./framed.program 1000000000
for name in framed fixed; do
	edit $name $name.kernel --edit interrupted-in-kernel
	repair $name --realign
	repair $name.kernel --realign
	for file in $name.kernel $name.kernel.out; do
		perf script -i "$file" -F ip >frames
		grep -c ffffffff8 frames >"$file.count" || true
	done
	kept=$(<"$name.kernel.out.count")
	(($(<"$name.kernel.count") >= 400 && kept <= $(jq .unchecked "$name.json"))) ||
		fail "$kept samples of $name keep the kernel's frames"
	expect_json ".expected_right_before == 0 and .expected_right >= $(jq .expected_right "$name.json") - 1" \
		"$name.kernel.json"
done
finish
