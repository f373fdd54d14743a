#!/bin/bash
# Callers of one function keep their shares, where the model alone would give them to a sibling.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

build recursive siblings.c -fno-omit-frame-pointer
step_through --own-code --gap 40 --samples 4000 -o recursive.ibs,zen4,address,dump=1024 -- ./recursive
repair recursive.ibs --top
expect_score recursive.ibs '.after.children_error <= 3 and .after.harmed <= 0.5' --report recursive.ibs.json
# A recursion has more depths than a sample has choices.
expect_json '.ranges | length >= 8 and all(.outside == 0)' recursive.ibs.score

build variable siblings.c -DVARIABLE_FRAME
step_through --own-code --gap 40 --samples 2000 -o variable.ibs,ibs,address,dump=1024 -- ./variable
repair variable.ibs
expect_score variable.ibs '.after.children_error <= 4 and .after.harmed <= 0.3'
finish
