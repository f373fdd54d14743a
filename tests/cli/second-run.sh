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
step_through --skip 400000 --gap 100 --samples 1500 -o ibs,ibs -- ./raytracer 1000000000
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
