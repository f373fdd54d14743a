#!/bin/bash
# Names in profiles: inlined functions, lines, JIT maps and MiniDebugInfo; and pprof's other fields.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need objcopy readelf
source=$fixtures/cases/phases.c
for compiler in cc clang; do
	can_use $compiler || continue
	$compiler -O2 -g -rdynamic -o phases "$source"
	step_through --skip 5000 --samples 50 -o inlined -- ./phases
	pebs-fixup -q inlined --folded-after - >plain
	expect_match ';main;slowly 50$' plain
	# The debug information is found in a file of its own too.
	objcopy --only-keep-debug --compress-debug-sections phases phases.debug
	objcopy --strip-debug --add-gnu-debuglink phases.debug phases
	pebs-fixup -qf inlined --resolve -o resolved
	pebs-fixup -q resolved --inline --folded-after - --pprof profile.pb.gz >folded
	expect_match ';main;slowly;touch;stir 50$' folded
done

if can_use go; then
	pebs-fixup -q inlined --pprof profile.pb.gz
	go tool pprof -raw profile.pb.gz >raw
	line_of() { grep -n -m 1 -F "$1" "$source" | cut -d : -f 1; }
	expect_match " stir .*phases.c:$(line_of 'sink * 31')(:0)? " raw
	expect_match " touch .*phases.c:$(line_of 'stir(rounds)')(:0)? " raw
	expect_match " slowly .*phases.c:$(line_of 'touch(20,')(:0)? " raw
	expect_match "^1: 0x.* $PWD/phases $(readelf -n phases | awk '/Build ID/ { print $3 }')(:0)? " raw
	expect_match 'comm:\[phases\] verdict:\[consistent\]' raw
	expect_match 'pid:\[[0-9]+\] tid:\[[0-9]+\]' raw
	expect_match '^cycles:ppp/count\[dflt\] cycles:ppp_samples/count' raw
fi

# expect_inlined PROGRAM: from another directory than it was built in.
expect_inlined() {
	step_through --skip 5000 --samples 50 -o apart -- "$1"
	pebs-fixup apart --inline --folded-after folded --json report
	expect_match ';main;slowly;touch;stir 50$' folded
	expect_json 'all(.advice[]; .code != "unread_debug_info")' report
}

# expect_unread REASON
expect_unread() {
	pebs-fixup apart --inline --folded-after folded 2>stderr
	expect_match ';main;slowly 50$' folded
	expect_match "warning: lines or inlined functions of .* are left out.*$1" stderr
}

mkdir built
for version in 4 5; do
	(cd built && cc -O2 -gdwarf-$version -gsplit-dwarf -fdebug-prefix-map="$PWD"=. -c "$source" && cc -o split phases.o)
	expect_inlined built/split
done
rm built/phases.dwo
expect_unread '[.]dwo file'

if can_use dwz; then
	cc -O2 -g -o built/one "$source"
	cp built/one built/two
	(cd built && dwz -m shared -r one two)
	expect_inlined built/one
	rm built/shared
	pebs-fixup apart --inline --folded-after folded 2>stderr
	expect_match 'dwz has moved part of it' stderr
fi

# No libelf knows this kind of compression.
cc -O2 -g -gz=zlib -o built/packed "$source"
expect_inlined built/packed
printf '\77' | dd of=built/packed conv=notrunc status=none bs=1 \
	seek=$((0x$(readelf -SW built/packed | sed -nE 's/.*\.debug_info +\w+ +\w+ (\w+) .*/\1/p')))
expect_unread 'compressed in a way'

if can_use xz; then
	objcopy --strip-debug --only-keep-debug phases symbols
	objcopy --strip-all --remove-section .gnu_debuglink phases stripped
	rm phases.debug
	# fold_with_mini_debug_info <PACKED
	fold_with_mini_debug_info() {
		cat >packed
		objcopy --add-section .gnu_debugdata=packed stripped phases
		pebs-fixup -q inlined --folded-after -
	}
	cp stripped phases
	pebs-fixup -q inlined --folded-after - >without
	expect_match '^phases;_start;.*;main;[^s].* [0-9]+$' without
	xz <symbols | fold_with_mini_debug_info | diff - plain
	xz --format=lzma <symbols | fold_with_mini_debug_info | diff - plain
	{ xz <symbols && echo 'not a stream'; } | fold_with_mini_debug_info | diff - plain
	xz <symbols | head -c -20 | fold_with_mini_debug_info | diff - without

	# Past the limit it is ignored. The last index, of a second stream, says that it is empty.
	cp symbols padded
	truncate -s $(((256 << 20) + 1)) padded
	{ xz -0 <padded && xz </dev/null; } | fold_with_mini_debug_info | diff - without
	# The sections that are compressed inside it count too: this one unpacks to 4 GiB.
	printf 'ZLIB\0\0\0\1\0\0\0\0' >header
	objcopy --add-section .packed=header symbols nested
	xz <nested | fold_with_mini_debug_info | diff - without
fi

build framed-jit framed_jit.c
step_through -o jit -- ./framed-jit
pebs-fixup -q jit --resolve --folded-after unnamed --sample-log log
expect_match ';main;\[JIT\];native' unnamed
mkdir -p symfs/tmp
printf '0 ffffffffffffffff old\nnot a line\n1000 800000000000 JS:*hot loop;\033[0m\n1000 10 other\n' \
	>"symfs/tmp/perf-$(jq -s '.[0].pid' log).map"
pebs-fixup -q jit --resolve --symfs symfs --folded-after named
# It wins, however many older ones it covers.
map=$(echo symfs/tmp/perf-*.map)
{ seq -f '%.0f 1 older' 2000 2200 && cat "$map"; } >longer
mv longer "$map"
pebs-fixup -q jit --resolve --symfs symfs --folded-after - | diff - named
sed 's/\[JIT\]/JS:*hot loop:\\x1b[0m/' unnamed | sort | diff - <(sort named)

for option in --flamegraph --pprof --folded-after; do
	expect_exit 2 pebs-fixup -q jit $option /dev/full
	expect_match '/dev/full: cannot write the report: No space left on device' stderr
done

# Periods that add up to more than a word holds keep their shares.
edit jit huge --edit huge-periods
for name in jit huge; do
	pebs-fixup -q $name --weight period --folded-after - |
		awk '{ total += $NF; sums[NR] = $NF } END { for (i = 1; i <= NR; i++) printf "%.3f\n", sums[i] / total }' >$name.shares
done
cmp jit.shares huge.shares
finish
