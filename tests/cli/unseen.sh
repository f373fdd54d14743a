#!/bin/bash
# Programs in which the one explanation that shows is a wrong one.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

# The chains show main above the leaf, which main cannot call.
build table table.c -fno-omit-frame-pointer
step_through --gap 30 --samples 1000 -o table.ibs,ibs,graph=fp -- ./table
repair table.ibs --realign --folded-after table.folded
expect_score table.ibs '.after.right >= 65 and (.expected_right - .after.right | fabs) <= 4'
! grep ';main;leaf ' table.folded || fail "a call that the code rules out was written"

build stale stale.c
step_through --skip 20000 --gap 30 --samples 1000 -o stale.ibs,ibs,address -- ./stale
repair stale.ibs
expect_score stale.ibs '.after.right >= 2 * .before.right and .after.children_error <= 3'

# sibling has 2% of the samples, and its old return address is in nearly every dump.
build stale-link stale_link.c
step_through --skip 20000 --gap 30 --samples 600 -o stale-link.ibs,ibs,address -- ./stale-link
repair stale-link.ibs
expect_score stale-link.ibs '.after.children_error <= 8 and .after.harmed <= 0.5'

build seldom-seen seldom_seen.c
step_through --gap 37 --samples 1500 -o seldom-seen.pebs -- ./seldom-seen
repair seldom-seen.pebs --complete
expect_score seldom-seen.pebs '.after.false <= 1'

build one-seen one_seen.c
perf record -q -N --no-bpf-event -F 499 -e cpu-clock:u --call-graph dwarf -o clock ./one-seen 2>stderr ||
	skip "perf cannot record here: $(cat stderr)"
pebs-fixup -q clock --complete --folded-after folded
awk '{ all += $NF } /shared;large_frame;/ { completed += $NF } /task_a;.*leaf_b/ { wrong += $NF }
	END { printf "{ \"completed\": %f, \"false\": %f }", 100 * completed / all, 100 * wrong / all }' folded >shares
expect_json '.false <= 1 and .completed >= 50' shares
finish
