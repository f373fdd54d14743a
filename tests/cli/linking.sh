#!/bin/bash
# One program, compiled and linked in each way that changes its code, tables or layout.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

# try NAME READER OPTION...
try() {
	[ "$2" = perf ] || can_use hotspot || return 0
	build "$1" calls.c "${@:3}"
	# How long a static program takes to start depends on the CPU, so its samples wait for main.
	local start=()
	[ "$1" != static ] || start=(--from "0x$(nm static | awk '$3 == "main" { print $1 }')")
	step_through "${start[@]}" -o "$1.data" -- "./$1"
	repair "$1.data"
	expect_score "$1.data" "$one_step_goal" --reader "$2"
}

# The first calls through a lazy PLT go into the loader, which realigns its frame through RBX.
bind_now='' try lazy perf -Wl,-z,lazy
try pie perf -fPIE -pie
try no-pie perf -fno-PIE -no-pie
try no-plt perf -fno-plt
try branch-tracking perf -fcf-protection=full -Wl,-z,ibtplt
try frame-pointers perf -fno-omit-frame-pointer
try unoptimised perf -O0
try stripped perf -s
# A static program's PLT has no CFI, and hotspot stops in it with or without skid.
try static perfparser -static -fno-plt -Wl,--no-eh-frame-hdr
try debug-frame perfparser -g -fno-asynchronous-unwind-tables
if can_use ld.lld; then
	try lld perf -fuse-ld=lld
fi
finish
