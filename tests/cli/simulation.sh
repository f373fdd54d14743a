# shellcheck shell=bash
# Sourced, in place of lib.sh, by the tests that repair and score simulated recordings.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?run this through make check}/tests/cli/lib.sh"

need cc jq perf python3
[ "$(uname -m)" = x86_64 ] || skip "the simulator runs x86-64 programs"
# The interpreter itself: a version manager's shim would double the time of each call.
python=$(python3 -c 'import sys; print(sys.executable)')
fixtures=$top_srcdir/tests/fixtures
failures=0
left_out=

# A seeded run's goals are for one compiler's code, as another's is another program.
if command -v g++-12 >/dev/null; then
	mkdir .compilers
	for compiler in cc:gcc gcc:gcc c++:g++ g++:g++; do
		ln -s "$(command -v "${compiler#*:}-12")" ".compilers/${compiler%:*}"
	done
	PATH=$PWD/.compilers:$PATH
fi

# What one step of skid must be repaired to, in percent. The recording must have needed it.
# shellcheck disable=SC2034
one_step_goal='.before.right < 95 and .after.right >= 99 and .after.false <= 0.25
	and .after.harmed == 0'
# The summary's estimate of right stacks is near the truth.
# shellcheck disable=SC2034
honest='(.expected_right - .after.right | fabs) <= 3'

# accuracy_tool NAME ARGUMENT...
accuracy_tool() {
	"$python" -B "$top_srcdir/tests/accuracy/$1.py" "${@:2}"
}

# edit INPUT OUTPUT OPTION...
edit() {
	"$python" -B "$top_srcdir/tests/recordings/edit.py" "$@"
}

# perf_shares FILE [OPTION]...: perf's report with a line for each function.
perf_shares() {
	perf report -i "$1" --stdio --no-inline -g none --sort symbol "${@:2}" 2>/dev/null
}

# Such a perf has faults of its own: see docs/readers.md.
perf_uses_libdw() {
	[[ $(perf version --build-options) =~ \ libunwind:\ \[\ OFF ]]
}

# score_with_true_before NAME [FILTER]: one false caller can spoil all later stacks in such a perf.
score_with_true_before() {
	local reader=perf
	! perf_uses_libdw || ! can_use hotspot || reader=perfparser
	expect_score "$1" "${2:-true}" --before-reader $reader
}

has_perfparser() {
	command -v hotspot-perfparser >/dev/null ||
		compgen -G '/usr/lib/*/libexec/hotspot-perfparser' >/dev/null ||
		[ -x /usr/libexec/hotspot-perfparser ]
}

# build PROGRAM SOURCE [OPTION]...: SOURCE is in tests/fixtures/cases.
build() {
	cc -D_GNU_SOURCE -O2 -o "$1" "$fixtures/cases/$2" "${@:3}"
}

# glibc picks its string routines, and the sizes at which they change method, by the CPU. One
# instruction more or less moves every later sample, so all CPUs with AVX2 are made to look alike.
same_cpu=glibc.cpu.hwcaps=-AVX512F,-AVX512CD,-AVX512BW,-AVX512DQ,-AVX512VL,-RTM,-ERMS,-FSRM
same_cpu+=,-Fast_Unaligned_Load:glibc.cpu.x86_non_temporal_threshold=0x1000000

# step_through SKIDSIM-ARGUMENT...: the same 400 samples on every run. They start after the C
# runtime's start-up code, which has no CFI. Unless $bind_now is empty, the loader binds every
# symbol before that, or its searches would take up the whole run.
step_through() {
	env -i LD_BIND_NOW="${bind_now-1}" GLIBC_TUNABLES="$same_cpu" \
		"$top_builddir/skidsim" --gap 4 --skip 500 --samples 400 "$@"
}

# address_of_main PROGRAM: for --from. How long a static program takes to start depends on the CPU.
address_of_main() {
	nm "$1" | awk '$3 == "main" { print "0x" $1 }'
}

# repair NAME [OPTION]...: NAME becomes NAME.out, with NAME.json, NAME.log and NAME.summary.
repair() {
	pebs-fixup "$1" -o "$1.out" --force --json "$1.json" --sample-log "$1.log" "${@:2}" \
		2>"$1.summary" || fail "cannot repair $1: $(cat "$1.summary")"
}

# pick LOG FILTER: a selector for the first sample that passes it.
pick() {
	jq -rs "map(select($2))[0] | \"\(.tid)@\(.time)\"" "$1"
}

# score NAME [OPTION]...: scores NAME.out into NAME.score, and lists its misses in NAME.misses.
score() {
	accuracy_tool score "$1" "$1.out" --list --sample-log "$1.log" "${@:2}" \
		>"$1.score" 2>"$1.misses" || fail "cannot score $1: $(cat "$1.misses")"
	echo "$1: $(<"$1.score")"
}

# missed_times NAME: once it is scored, the times of its misses as a JSON array.
missed_times() {
	grep -Eo '^[0-9]+@[0-9.]+' "$1.misses" | sed 's/.*@//; s/\.//' | jq -s .
}

# expect_score NAME FILTER [OPTION]...: a miss fails the test at `finish`, so that all are shown.
expect_score() {
	score "$1" "${@:3}"
	if ! satisfies ".shown == .samples and ($2)" "$1.score"; then
		echo "FAIL: $1 does not satisfy '$2'" >&2
		head -n 50 "$1.summary" "$1.misses" >&2
		failures=$((failures + 1))
	fi
}

# can_use TOOL: if not, the test goes on with its other checks, and `finish` reports a skip.
can_use() {
	if [ "$1" = hotspot ]; then has_perfparser; else command -v "$1" >/dev/null; fi && return
	left_out+=" $1"
	return 1
}

finish() {
	[ "$failures" = 0 ] || fail "$failures recordings missed their goals"
	[ -z "$left_out" ] || skip "the checks that could run passed; the others need$left_out"
}

# pair_records FILE FILE: an array of [record, record], as records.py describes them.
pair_records() {
	accuracy_tool records "$1" >first.records
	accuracy_tool records "$2" >second.records
	jq -n --slurpfile a first.records --slurpfile b second.records '[$a, $b] | transpose'
}

# expect_only_stacks_changed NAME: and each changed sample, but no other, has gained a mark. A
# stated chance alone, in the bits 0xf8, is no change.
expect_only_stacks_changed() {
	pair_records "$1" "$1.out" >"$1.pairs"
	jq --slurpfile report "$1.json" 'def without_chance: (. // 0) | . % 8 + (. / 256 | floor) * 256;
		map(map(.misc |= without_chance) | select(.[0] != .[1])) | {
		other_fields: map(select(.[0].rest != .[1].rest)) | length,
		unmarked: map(select(.[0].misc == .[1].misc)) | length,
		other_misc_bits: map(select([.[].misc | [. % 8, (. / 4096 | floor)]] | .[0] != .[1]))
			| length,
		changed: length, report: $report[0] | { repaired, broken } }' "$1.pairs" >"$1.changes"
	expect_json '.other_fields == 0 and .unmarked == 0 and .other_misc_bits == 0 and .changed > 0
		and .changed >= .report.repaired and .changed <= .report.repaired + .report.broken' \
		"$1.changes"
}

expect_untouched() {
	cmp "$1" "$1.out" || fail "$1 was changed: $(cat "$1.summary")"
}
