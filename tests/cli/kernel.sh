#!/bin/bash
# --kernel names the kernel's frames as perf does, or says why it cannot.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

perf record -q -m 32M -e cpu-clock --call-graph dwarf -o real dd if=/dev/urandom of=/dev/null bs=512 count=200000 2>stderr ||
	skip "perf cannot record: $(<stderr)"
perf_shares real --children | awk '$3 == "[k]" && $4 !~ /^0x/ { print $4, $1 + 0 }' >in-perf
(($(wc -l <in-perf) >= 10)) || skip "perf may not sample the kernel here, or not name it"

pebs-fixup -q real --folded-after plain
expect_match ';\[kernel\] [0-9]+$' plain
pebs-fixup real --kernel --weight period --folded-after named --flamegraph graph.svg --pprof profile.pb.gz --json report
expect_json 'all(.advice[]; .code != "no_kernel_names")' report
awk 'NR == FNR { wanted[$1] += $2; next }
	{ total += $NF; n = split($1, names, ";"); delete seen
	  for (i = 2; i <= n; i++) if (!seen[names[i]]++) sums[names[i]] += $NF }
	END { for (name in wanted) if ((100 * sums[name] / total - wanted[name]) ^ 2 > 0.01) print name }' in-perf named >wrong
[ ! -s wrong ] || fail "perf has other shares for $(xargs <wrong)"
hottest=$(awk 'NR == 1 { print $1 }' in-perf)
expect_match "^$hottest$" graph.svg
gzip -d <profile.pb.gz | grep -ca "$hottest" >/dev/null || fail "pprof lacks $hottest"

# As if from another host, and from another boot there.
id=$(perf buildid-list -i real | awk '/kernel.kallsyms/ { print $1 }')
other=${id//[0-9a-f]/a}
"$python" -c 'import sys
sys.stdout.buffer.write(open("real", "rb").read().replace(*map(bytes.fromhex, sys.argv[1:])))' "$id" "$other" >foreign
pebs-fixup foreign --kernel --folded-after unnamed 2>stderr
expect_match "warning: the kernel's frames have no names, as another kernel is running.*--buildid-dir" stderr
! grep -q "$hottest" unnamed || fail "another kernel has given its names"
mkdir -p "cache/[kernel.kallsyms]/$other"
"$python" -c 'for line in open("/proc/kallsyms"):
    print(f"{int(line[:16], 16) - (6 << 20) & 2**64 - 1:016x}", line[17:], end="")' >"cache/[kernel.kallsyms]/$other/kallsyms"
pebs-fixup -q foreign --kernel --buildid-dir cache --weight period --folded-after moved
diff <(grep -c "$hottest" named) <(grep -c "$hottest" moved)
expect_exit 2 pebs-fixup -n real --kernel
finish
