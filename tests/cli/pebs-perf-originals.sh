#!/bin/bash
# Each pebs-perf repairs its own recording, and each original stays with its recording.
# shellcheck source=tests/cli/replacing.sh
. "${top_srcdir:?run this through make check}/tests/cli/replacing.sh"

use_perf
use_file_system
export PEBS_FIXUP_OPTIONS=--resolve
mkdir in

# record NAME [OPTION]...: the workload has that name.
record() {
	ln -sf phases "$1"
	pebs-perf record "${clock[@]}" "${@:2}" -o in/data -- "./$1"
}

# expect_run NAME RECORDING: repaired, and beside its original.
expect_run() {
	local name
	for name in "$2" "$2.orig"; do
		perf script -F comm -i "$name" >names
		expect_match "$1" names
	done
	pebs-fixup -q -n --resolve "$2" --json again
	expect_json '.samples > 10 and .resolved == 0' again
	pebs-fixup -q -n --resolve "$2.orig" --json again
	expect_json '.resolved > 10' again
}

forms=(--no-data)
! perf record -q "${clock[@]}" --threads -o threads true 2>/dev/null || forms+=(--threads)
for form in "${forms[@]}"; do
	# The second starts while the first repairs.
	hold record first "$form"
	expect_exit 0 record second "$form"
	release 0
	expect_match 'moved the recording to in/data.old' held.stderr
	expect_run first in/data.old
	expect_run second in/data
	expect_files in data data.orig data.old data.old.orig

	# Nothing changes these two: one has no samples, and the other is not even looked at.
	expect_exit 0 pebs-perf record -N --no-bpf-event -e cpu-clock:u -c 1000000000000 \
		--call-graph dwarf "$form" -o in/data true
	expect_run second in/data.old
	expect_files in data data.old data.old.orig
	PEBS_FIXUP_OPTIONS='' expect_exit 0 pebs-perf record -N --no-bpf-event -e cpu-clock:u -o in/data true
	expect_files in data data.old
	rm -r in/*
done

# The second starts and ends while the first records.
mkfifo go
ln -s phases outer
pebs-perf record -q "${clock[@]}" -o in/data -- sh -c './outer; touch started; cat go' &
await started
expect_exit 0 record inner
: >go
wait $!
expect_run outer in/data.old
expect_run inner in/data

# A plain perf comes between.
perf record -q "${clock[@]}" -o in/data true
expect_exit 0 record later
expect_files in data data.orig data.old

# The recording is renamed by hand.
mv in/data in/saved
cp in/data.orig original
expect_exit 0 record last
expect_match 'in/data.orig was of a recording that is no longer beside it, and is now in/data.orig.1' stderr
cmp original in/data.orig.1
expect_run last in/data
