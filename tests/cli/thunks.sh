#!/bin/bash
# Calls and returns that go through the thunks of a hardened build.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need g++

# try NAME COMPILER OPTION...
try() {
	"$2" -O2 -o "$1" "$fixtures/cases/virtual.cpp" "${@:3}"
	step_through --own-code --seed 2 --skip 20000 --gap 20 --samples 1000 -o "$1.pebs" \
		-o "$1.ibs,ibs,address" -- "./$1"
	repair "$1.pebs"
	expect_json '.events[0].regime == "one_step"' "$1.pebs.json"
	# After a ret from the shared helper, nothing tells which of the three methods had called it.
	expect_score "$1.pebs" '.before.right < 95 and .after.right >= 95 and .after.harmed == 0'
	repair "$1.ibs"
	expect_score "$1.ibs" '.after.right >= .before.right + 15 and .after.harmed <= 0.5
		and .after.children_error <= .before.children_error / 2'
}

# Without thunks the gain on IBS is 14 to 16 points, by the seed.
try plain g++
try returns g++ -mindirect-branch=thunk -mfunction-return=thunk -fcf-protection=none
if can_use clang++; then
	try retpolines clang++ -mretpoline
fi
finish
