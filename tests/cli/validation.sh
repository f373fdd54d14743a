#!/bin/bash
# Seeded runs of programs that no choice in the repair was made on.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need c++
c++ -std=c++17 -O2 -o queries "$fixtures/validation/queries.cpp"
c++ -std=c++17 -O2 -fno-omit-frame-pointer -o algebra "$fixtures/validation/algebra.cpp"

for program in queries algebra; do
	step_through --own-code --skip 100000 --gap 250 --samples 1500 -o $program.pebs -o $program.ibs,ibs \
		-o $program.address,ibs,address -- ./$program 1000000000
	repair $program.pebs
	expect_score $program.pebs ".before.right < 95 and .after.right >= 99 and .after.harmed == 0
		and $honest"
	for name in $program.{ibs,address}; do
		repair "$name"
		expect_score "$name" ".before.children_error > 20 and .after.children_error <= 1.5
			and .after.right >= 80 and .after.harmed <= 0.5 and $honest"
	done
done
# The goal for harm is of the whole set.
for regime in ibs address; do
	jq -s 'map(.after.harmed) | add / length' ./*.$regime.score >harmed
	expect_json '. <= 0.3' harmed
done
finish
