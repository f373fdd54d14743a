#!/bin/bash
# With any event, a chain of frame pointers lacks the caller of a function that has no frame.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

# callers_of_leaf FILE: as perf shows them, with their counts.
callers_of_leaf() {
	perf script -i "$1" -F ip,sym | awk 'is_next { seen[$2]++ } { is_next = $2 == "leaf" }
		END { printf "{\"left\": %d, \"right\": %d, \"outer\": %d}\n", seen["left"], seen["right"], seen["outer"] }'
}

build plain plain.c -fno-omit-frame-pointer
perf record -q -e cpu-clock:u -g -o clock ./plain 2>stderr || skip "perf cannot record: $(<stderr)"
callers_of_leaf clock >recorded
expect_json '.outer > 100 and .left + .right == 0' recorded

repair clock
expect_untouched clock
expect_match 'at least (100|9.)[.].% of the chains of frame pointers are wrong' clock.summary
expect_match 'next: pebs-fixup --auto clock ' clock.summary
expect_exit 1 pebs-fixup -n --min-right 90 clock

# The next return address names the caller, so the two keep their true shares of six to one.
repair clock --auto --min-right 90 --top --folded-after clock.folded
callers_of_leaf clock.out >mended
expect_json ".outer == 0 and .left + .right == $(jq .outer recorded) and .left > 3 * .right and .right > 0" mended
expect_json '.functions[] | select(.name == "left") | .before < 1 and .low > 70 and .high - .low < 3' clock.json
perf script -i clock --hide-call-graph --ns -F tid,time,ip,sym >samples
pebs-fixup -q --auto clock --explain "$(awk '$4 == "leaf" { print $1 "@" substr($2, 1, length($2) - 1); exit }' samples)" >explained
expect_match 'leaf <- (left|right) <- outer' explained

# The user part of a kernel sample is mended alike, and its kernel part stays.
edit clock kernel --edit in-kernel
repair kernel --auto
callers_of_leaf kernel.out | cmp - mended
[ "$(perf script -i kernel.out -F ip | grep -c ffffffff81001234)" = "$(jq .samples clock.json)" ] ||
	fail "kernel frames were lost"

# A deferred chain is joined to its sample, in the exports and in the output.
edit clock deferred --edit deferred
repair deferred --min-whole 90 --folded-before deferred.folded
expect_untouched deferred
expect_match 'main;outer;leaf ' deferred.folded
repair deferred --auto --folded-after deferred.folded
cmp clock.folded deferred.folded
for name in clock deferred; do
	"$python" -B "$top_srcdir/tests/recordings/chains.py" $name.out plain >$name.chains
done
cmp clock.chains deferred.chains

edit deferred orphans --edit lose-deferred
expect_exit 1 pebs-fixup -n --min-whole 90 orphans
finish
