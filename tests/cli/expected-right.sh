#!/bin/bash
# The headline: its figures, their calibration, and the gate on them.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need c++
c++ -std=c++17 -O2 -o raytracer "$fixtures/tune/raytracer.cpp"
step_through --skip 100000 --gap 40 --samples 2000 -o ibs,ibs -o clock,clock \
	-- ./raytracer 1000000000
repair ibs
score_with_true_before ibs "$honest and .after.right < 97"
expect_json "(.expected_right_before - $(jq .before.right ibs.score) | fabs) <= 3
	and (.expected_right - $(jq .expected_right ibs.score) | fabs) < 0.01
	and .expected_right == .events[0].expected_right" ibs.json
head -n 1 ibs.summary | grep -Eo '[0-9.]+%' | tr -d % | jq -s . >headline
expect_json "(.[0] - $(jq .expected_right_before ibs.json) | fabs) <= 0.1
	and (.[1] - $(jq .expected_right ibs.json) | fabs) <= 0.1 and length == 2" headline

# In each band of the log's chances, about that share of the stacks is right.
missed_times ibs >missed
jq -s --slurpfile missed missed '[0, 0.6, 0.9, 0.99, 2] as $edges | . as $log | [range(4) as $i
	| $log | map(select(.chance_right >= $edges[$i] and .chance_right < $edges[$i + 1]))
	| { count: length, said: (map(.chance_right) | add / length),
	    right: (map(select(.time | IN($missed[0][]) | not)) | length) }
	| .right /= .count]' ibs.log >bands
jq -c . bands
expect_json 'all(.count >= 30 and (.said - .right | fabs)
	<= 0.01 + 4 * (.said * (1 - .said) / .count | sqrt))' bands

right=$(jq '.expected_right | floor' ibs.json)
expect_exit 0 pebs-fixup -n ibs --min-right "$right"
expect_exit 1 pebs-fixup ibs -o gated --min-right $((right + 1)) --json gated.json
expect_match "gate failed: .* under --min-right $((right + 1))" stderr
expect_json '.status == "gate_failed" and .output == "gated"' gated.json
expect_exit 2 pebs-fixup -n ibs --min-right 101

# With nothing to judge there is no figure, and the gate asks only for stacks.
expect_exit 0 pebs-fixup -n clock --min-right 100 --json clock.json
expect_json '.expected_right == null' clock.json

# Unchecked samples are not right.
rm raytracer
expect_exit 1 pebs-fixup -n ibs --min-right 50 --json lost.json
expect_json '.unchecked > 0 and .expected_right <= 100 - 100 * .unchecked / .precise' lost.json
expect_match 'missing binaries' stderr
finish
