#!/bin/bash
# What becomes of samples that no stack fits well enough: guess, cut or keep.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

build calls calls.c
step_through -o cut,ibs -o keep,ibs -o guess,ibs -o default,ibs -o lenient,ibs -- ./calls

for policy in cut keep guess; do
	repair $policy --min-confidence 0.99 --broken=$policy
	score_with_true_before $policy
done
expect_json '.broken > 0' cut.json
# What stays false is what was probably right as recorded, which is never cut.
expect_json '.after.false <= .before.false / 5' cut.score
expect_json ".after.right > $(jq .after.right cut.score)" guess.score
expect_only_stacks_changed cut
expect_only_stacks_changed guess
expect_only_stacks_changed keep
expect_json '.changed == .report.repaired' keep.changes

jq -s 'map(select(.verdict == "repaired").confidence) | min' cut.log >least-confidence
expect_json '. >= 0.99' least-confidence

repair default --min-confidence 0.99
cmp <(accuracy_tool records default.out) <(accuracy_tool records cut.out) ||
	fail "--min-confidence alone does not cut"
expect_json 'any(.advice[]; .code == "biased_shares" and .level == "warning")' cut.json
expect_match 'warning: Children shares are biased' cut.summary

repair default
repair guess --broken=guess
cmp <(accuracy_tool records default.out) <(accuracy_tool records guess.out) ||
	fail "guessing is not the default"
expect_json '.cut == 0 and .guessed == .reasons.ambiguous
	and all(.advice[]; .code != "biased_shares")' default.json

repair lenient --min-confidence 0.3
expect_json ".repaired > $(jq .repaired cut.json)" lenient.json
finish
