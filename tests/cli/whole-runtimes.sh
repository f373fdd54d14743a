#!/bin/bash
# "whole" is what perf shows of JITs, coroutines and Go, and advice fits the runtime.
# shellcheck source=tests/cli/claims.sh
. "${top_srcdir:?run this through make check}/tests/cli/claims.sh"

cases=$fixtures/cases

# expect_resolved_whole NAME: --resolve loses none of what perf shows.
expect_resolved_whole() {
	repair "$1" --resolve
	mv "$1.out" "$1.resolved"
	expect_claims "$1.resolved" '.before.whole >= 95'
}

build interpreter trampoline.c -rdynamic
record trampolines ./interpreter
expect_claims trampolines "$cured and $near"
expect_cause trampolines jit_frames
expect_auto_next trampolines
if python3 -c 'import sys; sys.activate_stack_trampoline("perf")' 2>/dev/null; then
	record python.data "$python" -X perf "$cases/trampoline.py"
	expect_claims python.data "$cured"
fi

build frameless jit.c
record frameless.data timeout 0.6 ./frameless || true
expect_claims frameless.data true
expect_cause frameless.data jit_code
! grep -i java frameless.data.summary || fail "a Java option is advised for another JIT"

if can_use node; then
	record node.data -F 500 node "$cases/jit.js"
	expect_claims node.data "$cured and $near"
	record jitdumped -F 500 --no-buildid-mmap -k 1 node --perf-prof "$cases/jit.js"
	perf inject --jit -i jitdumped -o injected
	expect_claims injected "$cured"
	expect_resolved_whole injected
fi

if can_use javac; then
	javac -d . "$cases/Jit.java"
	record java.data -F 500 java -XX:+PreserveFramePointer Jit
	expect_claims java.data "$cured"
	record frameless-java -F 500 java Jit
	expect_claims frameless-java true
	expect_match PreserveFramePointer frameless-java.summary
fi

if c++ -O2 -o fiber "$cases/fiber.cpp" -lboost_context 2>/dev/null; then
	record fiber.data ./fiber
	expect_claims fiber.data "$cured and $near and .before.claimed > 50"
else
	left_out+=" Boost.Context"
fi

# The Go callers of C code are on a stack that no dump holds.
if can_use go; then
	go build -o cgo "$cases/cgo.go"
	record cgo.data ./cgo
	expect_claims cgo.data '.after.whole > 3 and .after.claimed < 50'
	expect_cause cgo.data other_stack
fi
finish
