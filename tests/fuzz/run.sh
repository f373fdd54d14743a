#!/bin/bash
# Usage: run.sh NAME [LIBFUZZER-OPTION]...
# Runs fuzz/NAME_fuzzer from the build directory; `make fuzz` calls this. NAME_seeds.sh is sourced
# in an empty directory, fills ./seeds, and leaves beside it whatever else the target needs. The
# directory is kept as fuzz/NAME.work, with the corpus and any failing input, for the next run.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?}/tests/cli/lib.sh"
# shellcheck source=tests/recordings/lib.sh
. "$top_srcdir/tests/recordings/lib.sh"

name=$1
shift
work=$top_builddir/fuzz/$name.work
if [ ! -d "$work/corpus" ]; then
	rm -rf "$work"
	mkdir -p "$work/seeds"
	cd "$work"
	# shellcheck source=/dev/null
	(. "$top_srcdir/tests/fuzz/${name}_seeds.sh")
	mkdir corpus
fi
cd "$work"
"$top_builddir/fuzz/${name}_fuzzer" -timeout=10 -malloc_limit_mb=1024 "$@" corpus seeds
