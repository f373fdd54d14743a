#!/bin/bash
# The summary reads without the manual, and its advice fits the language, the event and the file.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

# expect_unsaid REGEX NAME
expect_unsaid() {
	! grep -E -- "$1" "$2.summary" || fail "$2 is told '$1'"
}

build calls calls.c
step_through -o ibs,ibs -o pebs -o clock,none -o short,none,dump=16 -- ./calls
repair ibs
expect_match "^  guessed +$(jq .guessed ibs.json) .* expected to be right" ibs.summary
expect_unsaid 'skid_called|ambiguous|^  broken +[0-9]{2}' ibs
repair ibs -v
expect_match ' [0-9]+  skid_called: the sampled function called' ibs.summary
expect_exit 0 pebs-fixup -n ibs
expect_match '^  next: pebs-fixup --auto ibs -o ' stderr

# What has been tried is not advised again.
repair short --complete
cp short.out completed
repair completed
expect_json '.whole < 90' completed.json
expect_unsaid '--auto|--complete' completed

# CFI that is wrong is no matter of the event's.
cc -o wrong "$fixtures/cases/stale_cfi.s"
step_through -o wrong.data,none -- ./wrong
repair wrong.data
expect_json 'any(.causes[]; .cause == "broken_stack")' wrong.data.json
! grep -e '-e cycles' wrong.data.json || fail "another event is advised for one without skid"

# Nor is the CFI at fault where a missing library keeps the skid from being mended.
mkdir -p "symfs$PWD"
cp calls "symfs$PWD"
edit ibs foreign --edit other-libc
repair foreign --symfs symfs
expect_json '.unchecked > 50' foreign.json
expect_unsaid CFI foreign

edit clock lossy --edit lost
repair lossy
expect_json '.lost_samples == 100' lossy.json
expect_match 'warning: 100 samples \(20.0%\) lost' lossy.summary

# A runtime is known by its name.
for runtime in luajit:-joff libjvm.so:PreserveFramePointer; do
	build "${runtime%:*}" jit.c
	step_through -o jit.data,none -- "./${runtime%:*}"
	repair jit.data
	expect_match "stop in JIT code.*${runtime#*:}" jit.data.summary
	[ "$(grep -c -e -joff -e PreserveFramePointer jit.data.summary)" = 1 ] || fail "both are advised"
done

if can_use rustc; then
	rustc --edition 2021 -O -C force-frame-pointers=no "$fixtures/tune/documents.rs" -o rust
	step_through --skip 200000 -o rust.data,none,graph=fp -- ./rust 1000000000
	repair rust.data
	expect_match 'build it with -C force-frame-pointers=yes' rust.data.summary
	expect_unsaid -fno-omit rust.data
fi
finish
