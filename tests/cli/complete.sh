#!/bin/bash
# --complete: what it joins and infers is true, and it never joins what is not one stack.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need c++

# Recursion of 200 levels under a dump that holds 30: its depth follows from the addresses.
build hidden hidden.c
step_through --skip 300000 --gap 97 -o recursion,none,dump=512 -- ./hidden depth-200
repair recursion --complete
expect_score recursion '.before.whole < 60 and .after.whole == 100'
expect_json '.completed > 100 and .kept_dump == 0 and .whole == 100' recursion.json

# Which of two callers it was is told by the samples just before and after.
build lookalikes lookalikes.c -pthread -fno-ipa-icf -fno-ipa-cp
step_through --skip 2000 --gap 300 -o turns,none -- ./lookalikes
repair turns --complete
expect_score turns '.before.whole < 60 and .after.whole >= 93 and .after.false <= 1'

step_through --skip 2000 --gap 100 -o threads,none -- ./lookalikes threads
repair threads --complete
expect_score threads '.after.whole > .before.whole + 10 and .after.whole < 100
	and .after.false == 0'

c++ -std=c++17 -O2 -o interpreter "$fixtures/tune/interpreter.cpp"
step_through --skip 100000 --gap 60 --samples 1500 -o rootless,dump=512 -o pebs,dump=1536 \
	-o ibs,ibs,address,dump=1536 -o pipe,dump=1536,container=pipe -- ./interpreter 1000000000

# No sample sees the root, so nothing tells the depth of the parser's recursion.
repair rootless --complete
expect_score rootless '.before.whole == 0 and .after.false <= 1'

repair pebs --complete --flamegraph graph.svg
expect_score pebs '.before.whole < 50 and .after.whole >= 80 and .after.false <= 1'
expect_match 'class="completed"' graph.svg
repair ibs --complete
expect_score ibs '.after.whole >= 70 and .after.false <= 8'

# More than one window of it, from a pipe and with any number of threads.
edit pipe long --repeat 20
for jobs in 1 5; do
	# shellcheck disable=SC2002 # The input must not be seekable.
	cat long | pebs-fixup -q --complete -j $jobs - -o - --json long.json >long.$jobs
done
cmp long.1 long.5
expect_json ".whole >= $(jq .whole pebs.json) - 5" long.json

selector=$(jq -rs 'last | "\(.tid)@\(.time)"' pebs.log)
expect_exit 0 pebs-fixup pebs --complete --explain "$selector"
expect_match '^Frames past the dump: [0-9]+ joined' stdout
finish
