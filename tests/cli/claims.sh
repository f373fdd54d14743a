# shellcheck shell=bash
# Sourced, in place of lib.sh, by the tests that hold what pebs-fixup says against what the perf in
# PATH shows. They record with that perf.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

# record NAME PERF-ARGUMENT...
record() {
	perf record -q --no-bpf-event -e cpu-clock:u -F 2000 --call-graph dwarf -o "$@" >/dev/null
}
record probe true || skip "perf cannot record here"

# shellcheck disable=SC2034
cured='.after.whole >= 95' near='.before.claimed >= .before.whole - 5'

# expect_claims NAME FILTER [OPTION]...: and no claim is too high, and --auto shortens no stack, in
# perf or in the other readers that are installed.
expect_claims() {
	repair "$1"
	accuracy_tool shown "$1" "${@:3}" >"$1.shown"
	echo "$1: $(<"$1.shown")"
	satisfies ".samples > 100 and all(.shortened, .shortened_in[]; . == 0)
		and all(.before, .after; .claimed <= .whole + 2)
		and .after.claimed >= .after.whole - 5 and ($2)" "$1.shown" && return
	echo "FAIL: $1 does not satisfy '$2': $(<"$1.shown")" >&2
	cat "$1.summary" >&2
	failures=$((failures + 1))
}

# expect_cause NAME CAUSE: it stops most stacks, and the recording is not called sound.
expect_cause() {
	expect_json "(.causes | max_by(.share).cause) == \"$2\"
		and all(.advice[]; .message | contains(\"as it is\") | not)" "$1.json"
}

expect_auto_next() {
	expect_match "next: pebs-fixup --auto $1 " "$1.summary"
}
