#!/bin/bash
# One program, compiled and linked in each way that changes its code, tables or layout.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

# try NAME READER OPTION...
try() {
	[ "$2" = perf ] || can_use hotspot || return 0
	build "$1" calls.c "${@:3}"
	local start=()
	[ "$1" != static ] || start=(--from "$(address_of_main static)")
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

# The C library is then one of the files that are opened only when a sample touches them.
mkdir unused
cc -shared -nostdlib -o unused/lib0.so -x c - <<<'int unused(void) { return 0; }'
for number in {1..60}; do
	cp unused/lib0.so "unused/lib$number.so"
done
try many-libraries perf -Wl,--no-as-needed "$PWD"/unused/*.so
for program in pie many-libraries; do
	step_through --skip 20000 --samples 1000 -o $program.ibs,ibs -- ./$program
	repair $program.ibs
done
score pie.ibs
expect_score many-libraries.ibs ".after.right >= $(jq .after.right pie.ibs.score) - 1"

if can_use ld.lld; then
	# Its PLT has no CFI, in which perf 6.12 stops; and perf with libdw misplaces all of it.
	perf_uses_libdw || try lld-no-plt perf -fuse-ld=lld -fno-plt
	build lld calls.c -fuse-ld=lld
	step_through -o lld.data -- ./lld
	repair lld.data --resolve
	expect_score lld.data "$one_step_goal"
fi
finish
