# shellcheck shell=bash
# Sourced by every end-to-end test. The test then runs in an empty directory of its own, which is
# also its home, so that the user's build-id cache and perf configuration play no part.
[ -z "${has_sourced_lib:-}" ] || return 0
has_sourced_lib=1
set -euo pipefail

: "${top_srcdir:?run this through make check}" "${top_builddir:?run this through make check}"
export PATH="$top_builddir:$PATH" LC_ALL=C
unset DEBUGINFOD_URLS PERF_BUILDID_DIR

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export RUSTUP_HOME="${RUSTUP_HOME:-$HOME/.rustup}" HOME="$scratch"

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

skip() {
	echo "SKIP: $*" >&2
	exit 77
}

# need PROGRAM...: skip unless all are installed.
need() {
	local program
	for program; do
		command -v "$program" >/dev/null || skip "$program is not installed"
	done
}

# Whoever has the real recordings relies on their tests, so these may then skip nothing.
need_recordings() {
	[ -n "${PEBS_FIXUP_RECORDINGS:-}" ] || skip "PEBS_FIXUP_RECORDINGS names no real recordings"
	# shellcheck disable=SC2317 # It replaces the one above.
	skip() { fail "$*, but PEBS_FIXUP_RECORDINGS is set"; }
	[ -d "$PEBS_FIXUP_RECORDINGS" ] || skip "$PEBS_FIXUP_RECORDINGS is no directory"
}

# expect_exit CODE COMMAND...: run it, leaving its output in ./stdout and ./stderr.
expect_exit() {
	local wanted=$1 got=0
	shift
	"$@" >stdout 2>stderr || got=$?
	[ "$got" = "$wanted" ] || fail "$* exited $got, not $wanted: $(cat stderr)"
}

# expect_match REGEX FILE
expect_match() {
	grep -Eq -- "$1" "$2" || fail "$2 does not match '$1': $(head -c 2000 "$2")"
}

# jq puts null below every number, so a key that is missing would pass as small, or as not 0.
# shellcheck disable=SC2016 # These are jq's variables.
refuse_null='def known: if . == null then error("null is compared") else . end;
	def order($a; $b): if $a < $b then -1 elif $a == $b then 0 else 1 end;
	def _less(a; b): order(a | known; b | known) == -1;
	def _greater(a; b): order(a | known; b | known) == 1;
	def _lesseq(a; b): a > b | not;
	def _greatereq(a; b): a < b | not;
	def _notequal(a; b): b as $b | (a | if $b == null then . else known end) == $b | not;'

# satisfies FILTER FILE: the file holds JSON, and the jq filter is true of each value in it.
satisfies() {
	jq -e --slurp "$refuse_null map($1) | length > 0 and all" "$2" >/dev/null
}

# expect_json FILTER FILE
expect_json() {
	satisfies "$1" "$2" || fail "$2 does not satisfy '$1': $(head -c 2000 "$2")"
}
