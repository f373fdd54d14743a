#!/bin/bash
# Usage: scripts/test.sh [--all] [CONFIGURE-ARGUMENT]...
# Installs what is missing, builds in build/ (or $BUILD_DIR), and runs all tests (or those in $TESTS).
# Only with --all are Chromium, hotspot, Go and other large packages installed, which a few tests need.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

groups=(build demo test)
case ${1:-} in
--all)
	groups+=(large)
	shift
	;;
-h | --help)
	print_usage
	exit
	;;
esac

log=$build/test-suite.log

# count RESULT...: the sum of those lines in the log's heading.
count() {
	awk -v wanted=" $* " '/^# [A-Z]+: +[0-9]+$/ && !seen[$2]++ &&
		index(wanted, " " substr($2, 1, length($2) - 1) " ") { sum += $3 }
		END { print sum + 0 }' "$log"
}

# The log has a section for each test that did not pass. CI keeps no files, so it is shown all.
explain_results() {
	awk -v all="${CI:-}" '
		/^(SKIP|FAIL|ERROR|XPASS): tests\/[^ ]+$/ { test = $2; skipped = $1 == "SKIP:"; next }
		test && skipped && sub(/^SKIP: /, "") { print "skipped " test ": " $0 }
		test && !skipped && (all || /^FAIL|:[EF]:/) { print test ": " (all ? $0 : substr($0, 1, 160)) }
	' "$log"
}

"$top/scripts/install-packages.sh" "${groups[@]}"
[ $# = 0 ] || configure_build "$@"
ensure_configured
use_working_perf
# A tree that was configured before Check was installed would leave out the unit tests.
if grep -q '^S\["HAVE_CHECK_TRUE"\]="#"' "$build/config.status"; then
	pkg-config --exists check || die "the unit tests need Check: install it, and run this again"
	(cd "$build" && quietly ./config.status --recheck)
fi
say "building pebs-fixup and its tests"
quietly make -C "$build" -j "$jobs" check TESTS=
rm -f "$log"

say "testing"
status=0
make -s -C "$build" -j "$jobs" check ${TESTS:+"TESTS=$TESTS"} 2>&1 |
	grep --line-buffered -E '^(PASS|SKIP|X?FAIL|XPASS|ERROR): |\*\*\*.*Stop' || status=1
[ -f "$log" ] || die "the tests did not run: 'make -C $build check' shows why"
explain_results
[ "$status" = 0 ] || say "each test's whole output is in $build/tests/"
echo "$(count PASS XFAIL) passed, $(count FAIL XPASS ERROR) failed, $(count SKIP) skipped"
exit "$status"
