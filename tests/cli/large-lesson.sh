#!/bin/bash
# A long recording is searched more narrowly, and its lesson stays in the file. Neither may show.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need c++
c++ -std=c++17 -O1 -foptimize-sibling-calls -o interpreter "$fixtures/tune/interpreter.cpp"
step_through --skip 60000 --gap 20 --samples 5000 -o plain,ibs,dump=4096 \
	-o packed,ibs,dump=4096,zstd=81 -- ./interpreter

repair plain
# The narrow search gets 89.1% of these right, and leaves a Children error of 2.9.
expect_score plain ".before.right < 38 and .after.right >= 88.5 and .after.harmed <= 0.4
	and .after.children_error <= 3.4 and $honest"

# Compressed samples cannot be read again, so the lesson holds copies of them.
repair packed --jobs 1
cmp <(jq -c 'del(.offset)' plain.log) <(jq -c 'del(.offset)' packed.log) ||
	fail "the same samples were judged differently"
finish
