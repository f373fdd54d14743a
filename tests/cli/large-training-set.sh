#!/bin/bash
# A long recording is trained on in part, and its training set stays in the file. Neither may show.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need c++
c++ -std=c++17 -O1 -foptimize-sibling-calls -o interpreter "$fixtures/tune/interpreter.cpp"
step_through --skip 60000 --gap 20 --samples 4200 -o small,ibs,dump=4096,samples=4096 \
	-o plain,ibs,dump=4096,build-ids=none -o packed,ibs,dump=4096,zstd=81 -- ./interpreter

repair small
score small
small=$(jq -c .after small.score)
repair plain
expect_score plain ".before.right < 38 and .after.right >= $small.right - 1
	and .after.harmed <= $small.harmed + 0.2 and $honest"

# Compressed samples cannot be read again, so the training set holds copies of them.
repair packed --jobs 1
cmp <(jq -c 'del(.offset)' plain.log) <(jq -c 'del(.offset)' packed.log) ||
	fail "the same samples were judged differently"
finish
