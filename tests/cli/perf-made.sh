#!/bin/bash
# Binaries as perf itself leaves them: its cache, perf archive, and perf inject --jit's objects.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

cc -O2 -Wl,--build-id -o runtime "$top_srcdir/tests/cli/jitdump.c"
# With build-ids in the mappings, perf 7 gives the injected objects none.
perf record -q --no-buildid-mmap -k mono -e cpu-clock:u --call-graph dwarf -o recorded ./runtime ||
	skip "perf cannot record here"

# expect_stack REGEX RECORDING [OPTION]...: most samples have it.
expect_stack() {
	pebs-fixup -q "${@:2}" --folded-after folded
	awk -v wanted="$1" '{ all += $NF } $0 ~ wanted { found += $NF }
		END { exit !(found > all / 2) }' folded || fail "$2 lacks $1: $(cat folded)"
}

expect_stack ';\\[JIT\\] ' recorded
perf inject --jit -i recorded -o injected || skip "this perf has no --jit"
# perf 7 notes the new objects' build-ids only with -b, with which perf 6.1 makes no objects.
[[ $(perf buildid-list -i injected) = *jitted-* ]] || perf inject --jit -b -i recorded -o injected
whole='^runtime;_start;.*;main;compiled_loop '
expect_stack "$whole" injected
repair injected --verify
expect_json '.verify.complete_after > .samples / 2' injected.json

# With the files gone, perf's cache has them; with that gone too, its archive does.
for file in runtime jitted-*.so; do
	perf buildid-cache --update "$file"
done
rm runtime jitted-*.so
expect_stack ';compiled_loop ' injected
archiver=$(perf --exec-path)/perf-archive
[ -x "$archiver" ] || skip "perf archive is not installed"
need bzip2
perf archive injected >/dev/null
rm -r .debug
mkdir unpacked
tar -xf injected.tar.bz2 -C unpacked
expect_stack ';\\[jitted-.*so\\] ' injected
expect_stack ';compiled_loop ' injected --buildid-dir unpacked
