#!/bin/bash
# What is sound or beyond repair stays as it is, and so does what has been repaired before.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

build calls calls.c
step_through -o none,none,kernel -o clock,clock -o fixed-ibs,ibs-new -o pebs,kernel -o ibs,ibs \
	-o unnamed,build-ids=none -- ./calls

for name in none clock fixed-ibs; do
	repair $name
	expect_untouched $name
	expect_json '.samples == 400 and .repaired == 0 and .broken == 0' $name.json
done
expect_json '.precise == 0' clock.json

for name in pebs ibs; do
	repair $name
	expect_only_stacks_changed $name
	repair $name.out
	expect_untouched $name.out
	expect_json ".repaired == 0 and .reasons.already_repaired == $(jq .repaired $name.json)
		and .broken == $(jq .broken $name.json)" $name.out.json
done

perf report -i pebs.out --header-only >header
expect_match '^# cmdline : /usr/bin/perf record .*calls .*pebs-fixup' header

# perf inject replaces the command line, so only the samples' own marks are left.
repair unnamed
perf inject -b -i unnamed.out -o injected
repair injected
expect_untouched injected
expect_json '.repaired == 0 and .reasons.already_repaired > 0' injected.json
rm -rf "$HOME/.debug"

# Without the program, only what libc alone decides can be repaired. A second run does the rest.
for name in pebs ibs; do
	cp $name early
	mv calls hidden
	repair early
	mv hidden calls
	expect_json '.unchecked > .precise / 2' early.json
	repair early.out
	expect_json '.unchecked == 0 and .repaired > 0' early.out.json
	score $name
	at_once=$(jq -c .after $name.score)
	mv early.out.out $name.out
	expect_score $name ".after.right >= $at_once.right - 1 and .after.harmed <= $at_once.harmed + 0.25"
done
finish
