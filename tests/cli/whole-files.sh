#!/bin/bash
# "whole" is what perf shows, however a program is linked and loaded, and --auto mends the rest.
# shellcheck source=tests/cli/claims.sh
. "${top_srcdir:?run this through make check}/tests/cli/claims.sh"

# A sound recording stays as it is. The loader's first steps and the C runtime's destructor are
# left out, as they have no CFI.
build abrupt plain.c -DNO_DESTRUCTORS -Wl,-z,now
record sound -D 20 ./abrupt
expect_claims sound "$near and .before.claimed == 100"
expect_match 'use the recording as it is' sound.summary
repair sound --auto
expect_untouched sound

# Each exec leaves the mappings before it with perf, at other addresses.
build plain plain.c
record execs env env env env env env ./plain
expect_claims execs "$cured"

# The second library takes the place of the first.
build first.so plain.c -shared -fPIC -Dmain=run
build second.so plain.c -shared -fPIC -Dmain=run -O0
build reload reload.c -ldl
record reloaded ./reload ./first.so ./second.so
expect_claims reloaded "$cured and .before.claimed > 5"
expect_cause reloaded reused_address

# Most of this program's time goes between "pop %rbp" and "ret". Inlined frames stay elsewhere.
cc -o epilogue "$fixtures/cases/epilogue.s"
record popped ./epilogue
expect_claims popped "$cured and $near and .before.whole < 80"
expect_cause popped epilogue
expect_auto_next popped
repair popped --auto
expect_json '.resolved > 0.2 * .samples and .resolved < 0.9 * .samples' popped.json
cat <popped | pebs-fixup -q --auto - -o - --json piped.json | perf script -i - -F ip,sym >piped
expect_json ".resolved == $(jq .resolved popped.json) and $(grep -cw _start piped) > 0.95 * .samples" \
	piped.json

if can_use ld.lld; then
	build lld plain.c -fuse-ld=lld
	record shifted ./lld
	expect_claims shifted "$cured"
	expect_cause shifted shifted_code
fi

if bolt=$(compgen -c llvm-bolt | grep -E '^llvm-bolt(-[0-9]+)?$' | head -n 1); then
	build relocatable plain.c -no-pie -Wl,--emit-relocs
	"$bolt" relocatable -o bolted >/dev/null
	record bolted.data ./bolted
	expect_claims bolted.data "$cured and $near"
else
	left_out+=" llvm-bolt"
fi

# perf finds the recorded build in its cache, or else takes the new one.
install -D plain old/rebuilt
cp plain rebuilt
record rebuilt.data ./rebuilt
build new plain.c -O0
mv new rebuilt
expect_claims rebuilt.data "$cured" --program old/rebuilt
expect_cause rebuilt.data out_of_reach

# As with --overwrite, once the mappings are overwritten.
edit sound unmapped --edit only-samples
repair unmapped --resolve
expect_cause unmapped no_mapping
expect_json '.resolved == 0 and .kept_dump > 10' unmapped.json
! grep CFI unmapped.summary || fail "CFI is blamed for mappings that are lost"

build narrow plain.c -m32 -nostdlib -static -e main
if { ./narrow; } 2>/dev/null || [ $? != 126 ]; then
	record narrow.data ./narrow 2>/dev/null || true
	repair narrow.data
	expect_cause narrow.data unsupported_abi
	expect_exit 1 pebs-fixup -n narrow.data --min-whole 90
else
	left_out+=" a kernel that runs 32-bit programs"
fi
finish
