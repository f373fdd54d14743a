#!/bin/bash
# Callers that only an indirect jump, a fall-through or one PLT among many leads to.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

libraries=()
for name in first {1..60} last; do
	build "lib$name.so" entrances.c -shared -fPIC -DLIBRARY="copy_$name"
	libraries+=("$PWD/lib$name.so")
done
build entrances entrances.c -Wl,--no-as-needed "${libraries[@]}"
step_through -o pebs -o ibs,ibs -- ./entrances
repair pebs
expect_score pebs '.before.right < 95 and .after.right == 100'
repair ibs
expect_score ibs '.after.right >= 85'

# What holds deep in a long block must count there as it does at the function's entry.
build long-body long_body.c
step_through -o recursion,long -- ./long-body
repair recursion
expect_score recursion '.after.right >= .before.right + 15 and .after.harmed == 0'
finish
