#!/bin/bash
# --top gives perf's Children shares, and ranges that hold the true ones.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need c++
c++ -O2 -DROUNDS=12 -o stages "$fixtures/cases/stages.cpp"
step_through --own-code --skip 20000 --gap 100 --samples 2000 -o pebs -o zen4,zen4,address \
	-o timed,zen4-timed,address -- ./stages

for name in pebs zen4 timed; do
	repair $name --top
	expect_score $name '.after.children_error <= 2 and (.ranges | length >= 8 and all(.outside <= 1))' \
		--report $name.json
	expect_json '.function_samples == 2000 and (.functions | map(-.after) | . == sort)
		and all(.functions[]; .low <= .after and .after <= .high)' $name.json
done
expect_json '.ranges | all(.outside <= 0.1) and (map(.width) | sort[length / 2 | floor]) <= 0.5' pebs.score
expect_match '^ *[0-9.]+%? +[0-9.]+%? .* hash_n' pebs.summary

for side in before: after:.out; do
	perf_shares "pebs${side#*:}" --children | awk '$4 == "handle" { print $1 + 0 }' >share
	expect_json ".functions[] | select(.name | startswith(\"handle\")) | .${side%:*} - $(<share) | fabs <= 0.1" \
		pebs.json
done

# Callers that share a helper are named without being asked for.
repair zen4
expect_json '(has("functions") | not) and any(.advice[]; .code == "uncertain_shares"
	and .level == "warning" and (.message | test("::run|hash_n")))' zen4.json
expect_json 'all(.advice[]; .code != "uncertain_shares")' pebs.json

# Few samples, or none, show the calls that lead to a frame which is larger than the dump.
build seldom-seen seldom_seen.c
step_through --gap 37 --samples 200 -o cut -- ./seldom-seen
repair cut --top
expect_score cut '.ranges | length >= 4 and all(.outside == 0)' --report cut.json
expect_json '.functions[] | select(.name == "leaf") | .high - .low < 1' cut.json

pebs-fixup -q timed --top=3 -j 1 --json one.json
pebs-fixup -q timed --top=3 -j 5 --json five.json
cmp one.json five.json
expect_json '.functions | length == 3' one.json
expect_exit 2 pebs-fixup timed --top=0
finish
