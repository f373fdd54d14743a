# shellcheck shell=bash
# For tests that make, edit and inspect recordings. Sourced after tests/cli/lib.sh.
: "${top_srcdir:?}"
need python3 jq

# A version manager's wrapper would take longer to start than most of these scripts take to run.
python=$(python3 -c 'import sys; print(sys.executable)')

show() {
	"$python" -BS "$top_srcdir/tests/recordings/show.py" "$@"
}

edit() {
	"$python" -BS "$top_srcdir/tests/recordings/edit.py" "$@"
}

# simulate SAMPLES OUTPUT...: records ./program once, and writes each of skidsim's OUTPUTs.
simulate() {
	local samples=$1 output outputs=()
	shift
	[ "$(uname -m)" = x86_64 ] || skip "the simulator needs x86-64"
	need cc
	[ -e program ] ||
		cc -D_GNU_SOURCE -O2 -pthread -o program "$top_srcdir/tests/fixtures/tune/indexer.c"
	for output; do
		outputs+=(-o "$output")
	done
	skidsim -n "$samples" "${outputs[@]}" -- ./program 1000000000 >/dev/null
}

# make_symfs DIR: copies ./program and its libraries there, under their full paths.
make_symfs() {
	mkdir -p "$1"
	{ echo program && ldd program | grep -o '/[^ ]*'; } | xargs realpath |
		xargs -d '\n' cp --parents -t "$1"
}

# fixup ARGUMENT...: runs pebs-fixup, which must succeed, and leaves its report in ./report.
fixup() {
	pebs-fixup -q --json report "$@" 2>stderr || fail "pebs-fixup $* exited $?: $(cat stderr)"
}

# stream FILE: its bytes through a real pipe, which cannot be read twice as a redirected file can.
stream() {
	cat -- "$1"
}

# expect_same ASPECT A B: show.py prints the same, and something, for both recordings.
expect_same() {
	show "$1" "$2" >left
	show "$1" "$3" >right
	[ -s left ] || fail "$2 has no $1"
	cmp -s left right || fail "the $1 of $2 and $3 differ: $(diff left right | head -n 5)"
}

# expect_container RECORDING DESCRIPTION
expect_container() {
	local got
	got=$(show container "$1")
	[ "$got" = "$2" ] || fail "$1 is '$got', not '$2'"
}

# expect_perf_reads SAMPLES RECORDING
expect_perf_reads() {
	local got
	if ! command -v perf >/dev/null; then
		echo "perf is not installed, so it does not read $2" >&2
		return
	fi
	got=$(perf script -G -F time -i "$2" 2>perf.err | wc -l) || fail "perf: $(cat perf.err)"
	[ "$got" = "$1" ] || fail "perf finds $got samples in $2, not $1: $(cat perf.err)"
}

# expect_nothing_left NAME: neither that output nor a temporary file exists.
expect_nothing_left() {
	local left
	left=$(find . -name "$1" -o -name '.pebs-fixup-*')
	[ -z "$left" ] || fail "left behind: $left"
}
