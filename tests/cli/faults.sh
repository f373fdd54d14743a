#!/bin/bash
# No fault or signal leaves part of an output, or harms the input or an output that exists.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?}/tests/cli/lib.sh"
# shellcheck source=tests/recordings/lib.sh
. "$top_srcdir/tests/recordings/lib.sh"

simulate 200 file pipe,container=pipe threads,container=directory,cpus=2
cp file original

intact() {
	[ "$(cat out)" = precious ] || fail "the existing output was harmed"
	expect_nothing_left new
}

echo precious >out
expect_exit 2 pebs-fixup file -o out
expect_match 'out.*already exists.*--force' stderr
intact

ln -s file symbolic
ln file hard
for name in file ./file symbolic hard; do
	expect_exit 2 pebs-fixup -f file -o $name
	expect_match 'the input' stderr
done
expect_exit 2 bash -c 'pebs-fixup file -o - >>hard'
expect_exit 2 pebs-fixup -f threads -o threads/data
expect_exit 2 pebs-fixup -f threads -o threads/inside
cmp file original

# --force replaces a recording, but no other directory.
mkdir documents
echo precious >documents/thesis
expect_exit 2 pebs-fixup -f threads -o documents
expect_exit 2 pebs-fixup -f file -o documents
[ "$(ls documents)" = thesis ] || fail "the directory was harmed"
fixup threads -o threads.out
touch threads.out/data.9
fixup -f threads -o threads.out
[ "$(ls threads)" = "$(ls threads.out)" ] || fail "the directory was not replaced"
expect_nothing_left new

# A limit on file size fails a write as a full disk does.
for input in file pipe threads; do
	for output in out new; do
		expect_exit 2 bash -c "ulimit -f 200 && exec pebs-fixup -f $input -o $output"
		expect_match "$output.*cannot write" stderr
		intact
	done
done
expect_exit 2 bash -c 'pebs-fixup file -o - >/dev/full'
expect_match 'standard output.*No space left' stderr
expect_exit 2 bash -o pipefail -c 'pebs-fixup file -o - | head -c 1 >/dev/null'

# The input is a FIFO that stays open. Once more has gone in than it holds, the run is under way.
mkfifo fifo
for signal in INT TERM KILL; do
	for output in out new; do
		# A background job ignores SIGINT, and so may whatever started the tests.
		env --default-signal pebs-fixup -f fifo -o $output 2>stderr &
		exec 3>fifo
		cat pipe >&3
		kill -$signal $!
		exec 3>&-
		status=0
		wait $! 2>/dev/null || status=$?
		[ $status = $((128 + $(kill -l $signal))) ] || fail "SIG$signal gave exit $status"
		# Only a file system without nameless files lets SIGKILL leave the hidden one.
		[ $signal != KILL ] || rm -f .pebs-fixup-*
		intact
	done
done
