#!/bin/bash
# A real PEBS recording from a Core i7-1260P, in which skid broke 41 of 539 stacks.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?run this through make check}/tests/cli/lib.sh"
need_recordings
# shellcheck source=tests/cli/simulation.sh
. "$top_srcdir/tests/cli/simulation.sh"

has_perfparser || skip "hotspot is not installed, and perf 6.1 cannot read this recording"
need zstd

# Debian's hotspot reads no zstd. With no binaries, a run only decompresses.
mkdir symfs
cp "$PEBS_FIXUP_RECORDINGS/alderlake-pebs-dwarf.data" packed
repair packed --symfs symfs --no-compress
mv packed.out real
cmp <(accuracy_tool records packed | sort) <(accuracy_tool records real | sort) ||
	fail "decompressing changed a record"

program=symfs$(jq -r '.objects[].path | select(endswith("/cpp-inlining"))' packed.json)
mkdir -p "$(dirname "$program")"
cp "$PEBS_FIXUP_RECORDINGS/alderlake/cpp-inlining" "$program"
repair real --symfs symfs
expect_json '.samples == 539 and .repaired == 41 and .broken == 1 and .unchecked == 0
	and .reasons.call == 23 and .reasons.ret == 18 and .reasons.no_stack == 1' real.json
expect_only_stacks_changed real
expect_json '.changed == 41' real.changes

accuracy_tool roots real "$program" --sysroot symfs | tee before
accuracy_tool roots real.out "$program" --sysroot symfs | tee after
expect_json '. == { samples: 539, complete: 497 }' before
expect_json '. == { samples: 539, complete: 538 }' after
