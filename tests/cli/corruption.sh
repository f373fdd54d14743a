#!/bin/bash
# Seeded truncations and corruptions: no crash, no hang and no partial output.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?}/tests/cli/lib.sh"
# shellcheck source=tests/recordings/lib.sh
. "$top_srcdir/tests/recordings/lib.sh"

small=dump=1024,no-truth
simulate 40 "file,$small,events=mixed,kernel" "pipe,ibs,$small,container=pipe,cpus=2" \
	"zstd,$small,zstd=81,build-ids=mmap" "pipe-zstd2,$small,container=pipe,zstd=83" \
	"group,long,$small,events=group,branches,registers=extended"
edit --edit small-aux --attrs-last file aux
edit --killed file killed
make_symfs symfs

# A sanitizer reserves terabytes of address space.
cap=1024
[ "${SANITIZERS:-no}" = no ] || cap=0
python3 -B "$top_srcdir/tests/recordings/corrupt.py" --symfs symfs --cap "$cap" \
	--runs "${PEBS_FIXUP_CORRUPTIONS:-100}" file pipe zstd pipe-zstd2 group aux killed |
	tee outcome
expect_match '^[0-9]+ accepted, [0-9]+ refused$' outcome
