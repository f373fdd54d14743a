#!/bin/bash
# The measuring instruments themselves: the truth agrees with perf, and faults are noticed.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

build calls calls.c
step_through -o none,none -o one-step -o ibs,ibs -- ./calls
skidsim --samples 300 -o timed,none -- ./calls
# The timer may strike in the loader, in whose epilogues perf stops. Those have another root.
awk -v root="$(grep ^sample timed.truth | tail -n 1 | cut -d ' ' -f 8 | sed 's/.*,//')" \
	'$1 != "sample" || $8 ~ "," root "$"' timed.truth >in-program
mv in-program timed.truth

# Without skid, perf's unwinder must find the stepped truth, and the one that libunwind seeded.
for name in none timed; do
	accuracy_tool score $name $name >$name.score
	expect_json '.after.exact == 100 and .samples >= 200' $name.score
done

# perf 6.1 prints file offsets, and 6.12 addresses. This stand-in prints the true stacks either way.
mkdir stand-in
cat >stand-in/perf <<END
#!$python
import os
maps = []
for kind, *words in map(str.split, open("none.truth")):
    if kind == "code":
        maps.append([int(word, 16) for word in words[:3]] + words[3:])
    elif kind == "sample":
        print(words[1], f"{int(words[2]) // 10**9}.{int(words[2]) % 10**9:09}:")
        for address in (int(word, 16) for word in words[6].split(",")):
            start, _, offset, path = next(one for one in maps if one[0] <= address < one[1])
            print(f" {address - (start - offset) * int(os.environ['OFFSETS']):x} ({path})")
        print()
END
chmod +x stand-in/perf
for offsets in 0 1; do
	OFFSETS=$offsets PATH=$PWD/stand-in:$PATH accuracy_tool score none none >printed.score
	expect_json '.after.exact == 100' printed.score
done

# Passing skidded samples off as a repair of sound ones shows as harm.
reader=perf
! perf_uses_libdw || ! can_use hotspot || reader=perfparser
accuracy_tool score none ibs --reader $reader >harm.score
expect_json '.after.right < 50 and .after.false > 1 and .after.short > 10
	and (.after.harmed + .after.right - 100 | fabs) < 0.01' harm.score
accuracy_tool score one-step none >cure.score
expect_json '.before.right < 87 and .after.exact == 100 and .after.harmed == 0' cure.score

# The seed alone decides the samples of a stepped run.
step_through -o again,ibs -- ./calls
step_through --seed 2 -o other,ibs -- ./calls
samples() {
	grep ^sample "$1.truth" | cut -d ' ' -f 5-
}
cmp <(samples ibs) <(samples again) || fail "the same seed gave other samples"
! cmp -s <(samples ibs) <(samples other) || fail "another seed gave the same samples"
finish
