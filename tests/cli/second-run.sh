#!/bin/bash
# Two runs are as accurate as one, and a gate remembers what the first one found.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need c++
mkdir libraries
cp "$(cc -print-file-name=libm.so.6)" libraries
build libraries/libunused.so plugin.c -shared -fPIC
c++ -std=c++17 -O2 -o raytracer "$fixtures/tune/raytracer.cpp" -Wl,-rpath,"$PWD/libraries" \
	-Wl,--no-as-needed -Llibraries -lunused
step_through --own-code --skip 300000 --gap 100 --samples 1500 -o ibs,ibs -- ./raytracer 1000000000
repair ibs
score ibs
at_once=$(jq -c .after ibs.score)
cp ibs.json at-once.json
as_good=".after.right >= $at_once.right - 1.5 and .after.harmed <= $at_once.harmed + 0.3"

# second [OPTION]...: repairs ./first, and scores that.
second() {
	pebs-fixup -qf first -o ibs.out --sample-log ibs.log "$@"
	expect_score ibs "$as_good"
}

pebs-fixup -qf ibs -o first --broken=keep
second
mv libraries/libm.so.6 .
pebs-fixup -qf ibs -o first --resolve --json first.json
expect_json '.kept_dump > 0 and .resolved > 0' first.json
mv libm.so.6 libraries
second --resolve

# Here the samples that need libm are a small and biased part.
build waves waves.c -lm -Wl,-rpath,"$PWD/libraries"
step_through --gap 20 --samples 1000 -o waves.ibs,ibs -- ./waves
mv libraries/libm.so.6 .
pebs-fixup -qf waves.ibs -o first --resolve --broken=guess
mv libm.so.6 libraries
pebs-fixup -f first -o waves.ibs.out --resolve --broken=guess --sample-log waves.ibs.log \
	2>waves.ibs.summary
expect_score waves.ibs '.after.right >= 80 and .after.harmed <= 0.5'

# A callback in a missing program is not taken for a library's own, however many samples fit that.
cat >loop.c <<'EOF'
__attribute__((noinline)) long leaf(long x) { return x * 3; }
long decoy(long x) { return leaf(x) + 1; }
long loop(long (*callback)(long), long x) { for (;;) x = callback(x); }
EOF
cat >callback.c <<'EOF'
long leaf(long x), loop(long (*callback)(long), long x);
static long callback(long x) { return leaf(x) + 2; }
int main(void) { return loop(callback, 1); }
EOF
cc -O2 -shared -fPIC -o libloop.so loop.c
cc -O2 -o callback callback.c "$PWD/libloop.so"
step_through -o callback.pebs,intel-c -- ./callback
mv callback hidden
pebs-fixup -qf callback.pebs -o first --resolve
mv hidden callback
pebs-fixup -f first -o callback.pebs.out --resolve --sample-log callback.pebs.log \
	2>callback.pebs.summary
expect_score callback.pebs '.before.right < 90 and .after.right == 100'

# A library that no sample touches changes nothing by its absence.
rm libraries/libunused.so
repair ibs
expect_json ".unchecked == $(jq .unchecked at-once.json)" ibs.json

# Broken samples stay so, with or without their dumps.
for option in --no-compress --resolve; do
	expect_exit 1 pebs-fixup -f ibs -o gated $option --max-broken 1 --json gated.json
	expect_exit 1 pebs-fixup -n gated --max-broken 1 --json again.json
	expect_json ".broken + .unchecked == $(jq '.broken + .unchecked' gated.json)" again.json
done
finish
