#!/bin/bash
# --resolve goes through code without CFI, and repairs skid in it.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need objcopy strip
no_tables=(-fno-asynchronous-unwind-tables -fno-unwind-tables)

# try PROGRAM: the truth has its symbols, and the repair a copy without.
try() {
	step_through -o "$1.data" -- "./$1"
	repair "$1.data"
	expect_json '.unchecked > 0.7 * .precise' "$1.data.json"
	mkdir -p "symfs$PWD"
	strip -o "symfs$PWD/$1" "$1"
	ln -sfn /usr symfs/usr
	for places in / symfs; do
		repair "$1.data" --resolve --symfs $places
		expect_score "$1.data" '.after.whole >= 99 and .after.false <= 0.5'
		expect_json '.kept_dump == 0' "$1.data.json"
	done
}

build plain calls.c "${no_tables[@]}"
try plain
if can_use musl-gcc; then
	musl-gcc -D_GNU_SOURCE -O2 -static "${no_tables[@]}" -o musl "$fixtures/cases/calls.c"
	try musl
fi

# With its RSP loaded from memory, only the table tells where this frame is.
cat >tabled.s <<'END'
	.cfi_sections .sframe
	.globl main
	.type main, @function
main:	.cfi_startproc
	lea -40(%rsp), %rax
	mov %rax, %rsp
	.cfi_def_cfa_offset 48
1:	inc %ecx
	jmp 1b
	.cfi_endproc
	.section .note.GNU-stack, "", @progbits
END
if cc -o tabled tabled.s 2>/dev/null; then
	objcopy --remove-section .sframe tabled untabled
	for program in tabled untabled; do
		step_through --skip 5000 --samples 50 -o $program.data,none -- ./$program
		repair $program.data --resolve
	done
	expect_json '.whole == 100' tabled.data.json
	expect_json '.whole == 0 and .kept_dump == 50' untabled.data.json
else
	left_out+=" an assembler that writes .sframe"
fi

cc -o flexible "$fixtures/cases/flexible.s"
objcopy --rename-section .tables=.sframe flexible
step_through --skip 5000 --samples 50 -o flexible.data,none -- ./flexible
repair flexible.data --resolve
expect_json '.whole == 100' flexible.data.json

build framed-jit framed_jit.c
step_through -o jit.pebs -o jit.ibs,ibs,address -o jit.short,dump=32 -- ./framed-jit
repair jit.pebs --resolve
expect_score jit.pebs '.after.whole >= 98 and .after.harmed == 0'
repair jit.ibs --resolve
expect_score jit.ibs '.after.whole >= 80 and .after.harmed <= 0.5'
# The dump ends within the JIT's frame, and the summary and an explanation both say so.
repair jit.short --resolve
expect_json '(.causes | max_by(.share).cause) == "dump_too_small"' jit.short.json
expect_exit 0 pebs-fixup jit.short --explain "$(pick jit.short.log '.reason == "sound"')"
expect_match 'JIT code' stdout
expect_match 'the dump ends here' stdout

build builtins builtins.c
step_through -o builtins.ibs,ibs -- ./builtins
repair builtins.ibs --resolve
expect_score builtins.ibs '.after.whole >= 90 and .after.harmed <= 0.5'

if can_use go; then
	for name in goroutine system_stack; do
		GOCACHE=$PWD/cache CGO_ENABLED=0 go build -ldflags=-w "$fixtures/cases/$name.go"
		GOMAXPROCS=1 GODEBUG=asyncpreemptoff=1 skidsim --samples 1000 -o $name.data -- ./$name
		repair $name.data --resolve
		expect_score $name.data '.after.whole >= 97 and .after.false <= 0.5 and .after.harmed == 0'
	done
fi
finish
