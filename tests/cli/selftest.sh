#!/bin/bash
# pebs-perf selftest with the real perf: what it says, what it keeps, and how it fails.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

perf record -q -N -e cpu-clock:u -o probe true 2>stderr || skip "perf cannot record: $(<stderr)"
rm probe stderr
mkdir temporary
export TMPDIR=$PWD/temporary A_SECRET=kumquat-marmalade

expect_exit 0 pebs-perf selftest -e cpu-clock:u --json clock.json --keep kept
expect_json '.affected == false and .passed and .right_before >= 95 and .right_after >= .right_before
	and .expected_right == null and .children_error <= 1 and .samples >= 0.95 * .user_samples' clock.json
expect_match '^Affected: +no' stdout
expect_match '^Skid: +none: this event is not precise' stdout
expect_match "^Kernel: +$(uname -r)" stdout
expect_match '^Record with: perf record -e cpu-clock:u --call-graph dwarf ' stdout
(($(wc -l <stdout) <= 20)) || fail "the answer does not fit a screen"

[ "$(echo kept/*)" = "kept/pebs-workload kept/perf.data kept/perf.data.truth" ] || fail "it keeps $(ls kept)"
for private in "$A_SECRET" "$HOME" "$(uname -n)" "$top_builddir" /home/ /root/; do
	# A short host name could be there by chance.
	((${#private} < 6)) || ! grep -rqaF -- "$private" kept || fail "$private is in what was kept"
done
! perf report -i kept/perf.data --header-only | grep -E '^# (hostname|cmdline)' || fail "the header tells too much"
expect_exit 2 pebs-perf selftest --keep kept
expect_match 'kept: cannot make the folder: File exists' stderr

# Chains skip callers even on a clock.
expect_exit 0 pebs-perf selftest -e cpu-clock:u -g --json -
expect_json '.affected and .right_before < 80 and .right_after >= 92 and .harmed <= 0.1' stdout
expect_match '^Record with: pebs-perf record -e cpu-clock:u -g ' stderr

expect_exit 2 pebs-perf selftest -e no-such-event
expect_match 'perf could not record' stderr
expect_match 'no-such-event' stderr
expect_match 'perf_event_paranoid is ' stderr
expect_exit 2 env PATH=/nowhere "$top_builddir/pebs-perf" selftest
expect_exit 2 pebs-perf selftest --frobnicate
expect_exit 143 timeout --preserve-status --foreground 1 pebs-perf selftest -e cpu-clock:u

left=$(find . -mindepth 1 -not -path './kept*' -not -path './.compilers*' | sort | xargs)
[ "$left" = "./clock.json ./stderr ./stdout ./temporary" ] || fail "it has left $left"
finish
