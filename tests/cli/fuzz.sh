#!/bin/bash
# Each fuzz target holds on its seeds, and on a few seeded mutations of them.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?}/tests/cli/lib.sh"
# shellcheck source=tests/recordings/lib.sh
. "$top_srcdir/tests/recordings/lib.sh"

for source in "$top_srcdir"/tests/fuzz/*_fuzzer.c; do
	name=$(basename "$source" _fuzzer.c)
	mkdir -p "$scratch/$name/seeds"
	cd "$scratch/$name"
	# shellcheck source=/dev/null
	(. "$top_srcdir/tests/fuzz/${name}_seeds.sh")
	"$top_builddir/fuzz/${name}_replay" 300 seeds/* || fail "the $name fuzzer failed"
done
