#!/bin/bash
# Rivals that the counts or the search could overlook.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

# try MACRO FILTER [SAMPLES]: for one of the programs in rivals.c.
try() {
	build "$1" rivals.c "-D$1"
	step_through --own-code --gap 30 --samples "${3-2000}" -o "$1.ibs,ibs,address" -- "./$1"
	repair "$1.ibs"
	expect_score "$1.ibs" "$2"
}

# Of the stacks that are said to be 99% sure, at most twice that rest is wrong.
expect_sure_ones_right() {
	missed_times "$1.ibs" >missed
	jq -s --slurpfile missed missed 'map(select(.chance_right >= 0.99))
		| { sure: length, wrong: map(select(.time | IN($missed[0][]))) | length }' "$1.ibs.log" >sure
	expect_json '.sure >= 100 and .wrong <= 0.02 * .sure' sure
}

try STALE_SIBLING '.after.children_error <= 1.5' 5000
try TWINS '.after.harmed <= 0.5'
try TAIL_POINTER '.after.children_error <= 2'
expect_sure_ones_right TAIL_POINTER
try MANY '.after.children_error <= 2'
expect_sure_ones_right MANY
try TABLE '.after.children_error <= 1.5' 5000
expect_sure_ones_right TABLE

build stale-chain rivals.c -DSTALE_CHAIN
step_through --own-code --gap 30 --samples 4000 -o stale-chain.ibs,ibs,address -o stale-chain.pebs \
	-- ./stale-chain
repair stale-chain.ibs
expect_score stale-chain.ibs '.after.harmed <= 0.5'
repair stale-chain.pebs
expect_score stale-chain.pebs '.after.children_error <= 0.5'

build misplaced rivals.c -DMISPLACED
step_through --own-code --gap 301 --samples 2000 -o misplaced.ibs,ibs,address -- ./misplaced
repair misplaced.ibs --complete
expect_score misplaced.ibs '.after.harmed <= 0.5'

build near-root rivals.c -DNEAR_ROOT
step_through --own-code --gap 101 --samples 600 -o near-root.pebs -- ./near-root
repair near-root.pebs --complete
expect_score near-root.pebs '.after.false <= 1 and .after.whole >= 95'
finish
