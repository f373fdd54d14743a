#!/bin/bash
# --verify: libunwind's counts, which must be perf's too, and what it cannot read.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

build calls calls.c
step_through -o pebs -o ibs,ibs -o plain,none -- ./calls

rooted_in_perf() {
	perf script -i "$1" --no-inline -F ip,sym | grep -c ' _start$'
}

repair pebs --verify
expect_json ".verify.complete_after == $(rooted_in_perf pebs.out)" pebs.json
expect_json '.verify.agreed == .repaired and .verify.stacks == 400
	and .verify.complete_before < 360 and .verify.complete_after > 395' pebs.json
expect_match 'libunwind finds [0-9]+ complete before .* and [0-9]+ after' pebs.summary

repair ibs --verify --min-confidence 0.5
expect_json '.verify.agreed == .repaired and .repaired > 100' ibs.json
repair plain --verify
expect_json '.verify | .stacks == 400 and .complete_before == .complete_after' plain.json

# A frame larger than the dump is put back, and its callers are then rightly out of reach.
build big-frame big_frame.c
step_through -o small-dump,ibs -- ./big-frame
repair small-dump --verify
expect_json '.verify.agreed == .repaired and .verify.dump_ends_after > 200' small-dump.json

# A static binary has no .eh_frame_hdr.
build static calls.c -static
step_through --from "$(address_of_main static)" -o no-header -- ./static
repair no-header --verify
expect_json '.verify.agreed == .repaired and .repaired > 50' no-header.json

# CFI in .debug_frame alone is beyond this libunwind, which is no disagreement.
build debug-frame calls.c -g -fno-asynchronous-unwind-tables
step_through -o unreadable -- ./debug-frame
repair unreadable --verify
expect_json '.status == "ok" and .verify.unverifiable > 50 and .verify.disagreed == 0' \
	unreadable.json
