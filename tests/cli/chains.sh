#!/bin/bash
# AMD recordings made with -g, whose chains of frame pointers are the interrupt's.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need c++

# record NAME OPTION...
record() {
	c++ -std=c++17 -o "$1.program" "$fixtures/tune/raytracer.cpp" "${@:2}"
	step_through --skip 200000 --gap 40 --samples 1000 -o "$1,zen4,graph=fp" \
		-o "$1.pipe,zen4,graph=fp,container=pipe" -- "./$1.program" 1000000000
}

record framed -O0
# Its leaves have no frame, so a chain that starts in one lacks a caller.
record frameless-leaves -O2 -fno-inline -fno-omit-frame-pointer -momit-leaf-frame-pointer
record none -O2 -fomit-frame-pointer

for name in framed frameless-leaves; do
	repair $name
	expect_untouched $name
	expect_match "start in another function.*--auto" $name.summary
	expect_match "next: pebs-fixup --auto $name " $name.summary
	repair $name --realign
	# Where the interrupt fell in the C library, which has no frame pointers, there is no chain.
	checked=$(jq '1 - .unchecked / .precise' $name.json)
	expect_score $name ".before.right < 40 and $checked > 0.8 and .after.right >= 90 * $checked
		and .after.harmed <= 0.5 and .expected_right <= .after.right + 3"
	cp $name.out $name.again
	repair $name.again --realign
	expect_untouched $name.again
done
expect_json '.reasons.skipped_caller > 0' frameless-leaves.json

# shellcheck disable=SC2002 # The input must not be seekable.
cat framed.pipe | pebs-fixup --realign - -o - --sample-log framed.pipe.log >framed.pipe.out \
	2>framed.pipe.summary
expect_score framed.pipe ".after.right >= $(jq .after.right framed.score) - 3"

repair none --realign
expect_untouched none
expect_json '.reasons.no_frame_pointer == .precise' none.json
expect_match 'without frame pointers, such as .*/none.program' none.summary
finish
