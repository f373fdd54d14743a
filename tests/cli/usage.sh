#!/bin/bash
# Mistakes on the command line: each exits 2, says what to do, and harms no file.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

build calls calls.c
step_through -o in -- ./calls
cp in original
cp in other

# refused REGEX ARGUMENT...
refused() {
	expect_exit 2 pebs-fixup "${@:2}"
	expect_match "$1" stderr
	if [ -s stdout ] || [ -e out ]; then
		fail "${*:2} wrote something"
	fi
}

refused 'no input.*perf.data -o'
refused 'add -o FILE, or -n' in
refused 'use --output-dir' in other -o out
refused 'exclude each other' in -o out --output-dir out
refused 'give one input' in other --flamegraph out
refused 'standard input cannot be part of a batch' - --output-dir out
refused 'only one of' in -o - --json -
refused 'only one of' in --explain 0x10 --folded-after -
refused "unknown.*'--frobnicate'" in -o out --frobnicate
refused "unknown option '-Y'" in -o out -qY
refused '--output needs its FILE' in -o
refused "--output takes a path, not '-f'" in -o -f
refused '--force takes no value' in -o out --force=yes
refused 'given twice' in -o out -o out2
refused 'from 1 to 256' in -o out -j 0
refused 'from 1 to 22' in -o out -z23
refused 'from 0 to 1,' in -o out --min-confidence 80
refused 'from 0 to 100' in -o out --max-broken nan
refused 'cut, keep or guess' in -o out --broken=drop
refused 'TID@TIME' in --explain main
refused 'needs a directory' in -o out --symfs in
refused 'set DEBUGINFOD_URLS' in -o out --debuginfod
refused 'nowhere/report.*No such file' in -o out --json nowhere/report
refused 'written twice' in -o out --json ./out

ln -s in symbolic
ln in hard
refused 'never overwritten' in -f -o ./in
refused 'never overwritten' in -n --json symbolic
refused 'is a recording' in -n --sample-log hard
refused 'is a recording' -n --json other in
cmp in original
cmp other original

# A run that fails leaves an earlier report as it was, and no new one.
echo earlier >kept.svg
refused absent absent --flamegraph kept.svg --folded-after out
[ "$(cat kept.svg)" = earlier ] || fail "the earlier picture was lost"

# A report that cannot be written is an error, but no reason to throw the repair away.
expect_exit 2 pebs-fixup in -o whole --folded-after /dev/full
expect_match 'No space left' stderr
expect_match 'whole, is whole and was kept' stderr

expect_exit 0 pebs-fixup --help
expect_match '^Usage: pebs-fixup' stdout
[ "$(wc -L <stdout)" -le 80 ] || fail "--help is wider than 80 columns"
expect_exit 0 pebs-fixup -V
expect_match '^pebs-fixup [0-9]+\.[0-9]+' stdout

# Options come in any order, -n overrules -o, and -- ends the options.
expect_exit 0 pebs-fixup -q -o out -n -i in
if [ -s stderr ] || [ -e out ]; then
	fail "-q -n was not quiet and dry"
fi
cp in ./-dash
expect_exit 0 pebs-fixup -n -- -dash

# Progress appears only on a terminal and after a second, unless it is asked for.
expect_exit 0 pebs-fixup -n in
! grep -q B/s stderr || fail "progress was shown in a log"
expect_exit 0 pebs-fixup -n in --progress
expect_match '^in: (reading|repairing), [0-9]+% of .*B/s, [0-9]+:[0-9]{2} left' stderr

# A signal leaves no unfinished report.
step_through -o stream,container=pipe -- ./calls
mkfifo stalled
pebs-fixup - -o out --flamegraph new.svg --sample-log new.log <stalled &
exec 3>stalled
head -c 500000 stream >&3
kill -TERM $!
wait $! || [ $? = 143 ] || fail "SIGTERM did not end the run as itself"
exec 3>&-
if [ -e out ] || [ -e new.svg ] || [ -e new.log ]; then
	fail "a signal left unfinished files"
fi

# On a terminal, a slow pipe gets a progress line, which is wiped before the summary.
need script
slowly='(head -c 500000 stream; sleep 1.5; tail -c +500001 stream) | pebs-fixup - -n'
script -qec "$slowly" /dev/null </dev/null >terminal
expect_match 'so far, .*B/s.*\[K.*expected right' terminal
