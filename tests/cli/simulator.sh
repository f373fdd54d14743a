#!/bin/bash
# The measuring instruments themselves: the truth agrees with perf, and faults are noticed.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

build calls calls.c
step_through -o none,none -o one-step -o ibs,ibs -- ./calls
skidsim --samples 200 -o timed,none -- ./calls

# Without skid, perf's unwinder must find the stepped truth, and the one that libunwind seeded.
for name in none timed; do
	accuracy_tool score $name $name >$name.score
	expect_json '.after.exact == 100 and .samples >= 200' $name.score
done

# Passing skidded samples off as a repair of sound ones shows as harm.
accuracy_tool score none ibs >harm.score
expect_json '.after.right < 50 and .after.false > 1 and .after.short > 10
	and (.after.harmed + .after.right - 100 | fabs) < 0.01' harm.score
accuracy_tool score one-step none >cure.score
expect_json '.before.right < 87 and .after.exact == 100 and .after.harmed == 0' cure.score

# The seed alone decides the samples of a stepped run.
step_through -o again,ibs -- ./calls
step_through --seed 2 -o other,ibs -- ./calls
samples() {
	grep ^sample "$1.truth" | cut -d ' ' -f 5-
}
cmp <(samples ibs) <(samples again) || fail "the same seed gave other samples"
! cmp -s <(samples ibs) <(samples other) || fail "another seed gave the same samples"
