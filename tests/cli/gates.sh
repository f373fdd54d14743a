#!/bin/bash
# A gate gives a repaired file the figure that the run which repaired it gave.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need c++
figures='[.expected_right, .whole, 100 * (.broken + .unchecked) / .precise]'

# expect_same_figures NAME [OPTION]...
expect_same_figures() {
	local again=()
	# A second run would guess what the first has kept.
	[ "${2:-}" != --broken=keep ] || again=("$2")
	repair "$@" --min-whole 0
	pebs-fixup -qn "$1.out" --min-whole 0 --json again.json "${again[@]}"
	jq -c "$figures" "$1.json" again.json | jq -cs transpose >pairs
	echo "$*: $(<pairs)"
	satisfies 'length > 0 and all(.[0] - .[1] | fabs <= 1)' pairs && return
	echo "FAIL: $* gives other figures the second time: $(<pairs)" >&2
	failures=$((failures + 1))
}

c++ -std=c++17 -O2 -fno-omit-frame-pointer -o interpreter "$fixtures/tune/interpreter.cpp"
step_through --skip 400000 --gap 100 --samples 1000 -o pebs -o ibs,ibs -o fixed,ibs-new \
	-o short,ibs,address,dump=512 -o chains,ibs,graph=fp -o piped,ibs,container=pipe \
	-- ./interpreter 1000000000
for name in pebs ibs fixed short chains piped; do
	expect_same_figures $name --auto
done
expect_json '.guessed > 0.1 * .precise' ibs.json
for option in --no-compress --resolve --no-dumps --broken=cut --broken=keep; do
	expect_same_figures ibs $option
done

# Code without CFI, which only a run that resolves can read; and a JIT's.
build bare calls.c -fno-asynchronous-unwind-tables
build jit framed_jit.c
for name in bare jit; do
	step_through -o $name.ibs,ibs -- ./$name
	expect_same_figures $name.ibs
	expect_same_figures $name.ibs --auto
done

# A resolved file needs no binaries for that.
repair ibs --no-dumps
rm interpreter
pebs-fixup -qn ibs.out --json again.json
expect_json "(.expected_right - $(jq .expected_right ibs.json) | fabs) <= 1
	and .whole == $(jq .whole ibs.json)" again.json
finish
