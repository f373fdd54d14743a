#!/bin/bash
# A seeded part of make challenge, and its shrinking of a program on which a tool fails.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need g++ clang++

challenge() {
	LD_BIND_NOW=1 GLIBC_TUNABLES=$same_cpu accuracy_tool challenge --simulator "$top_builddir/skidsim" \
		--sampling '--own-code --skip 5000 --gap 40' "$@"
}

# None of these has fibres or a pool, which a run that is stepped by its own code cannot follow.
challenge --tool "$top_builddir/pebs-fixup" --samples 600 --regimes one-step 30 31 32 35 36

printf '#!/bin/sh\nexec pebs-fixup --min-confidence 1 --broken keep "$@"\n' >timid
chmod +x timid
expect_exit 1 challenge --tool "$PWD/timid" --samples 100 --regimes ibs-timed --shrink 31
cat stdout
expect_match '^  Children error: ' stdout
expect_match '^seed 31: .*: \w+ \w+' stdout
expect_match '/program.cpp \(\S+ -O. loop: \w+\)$' stdout
finish
