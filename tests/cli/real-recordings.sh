#!/bin/bash
# Real recordings whose binaries are absent come out as they went in, or are refused by name.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?}/tests/cli/lib.sh"
need_recordings
# shellcheck source=tests/recordings/lib.sh
. "$top_srcdir/tests/recordings/lib.sh"

mkdir nothing

for input in "$PEBS_FIXUP_RECORDINGS"/*.data; do
	echo "$input"
	rm -f out piped
	if [[ $input = */simpleperf-aarch64-* || $input = */simpleperf-etm* ]]; then
		expect_exit 2 pebs-fixup "$input" -o out
		expect_match 'a simpleperf recording' stderr
		expect_nothing_left out
		continue
	fi
	fixup --symfs nothing "$input" -o out
	expect_json '.repaired == 0' report
	samples=$(jq .samples report)
	if ! cmp -s "$input" out; then
		[[ $(show container "$input") = *level=* ]] || fail "$input changed"
		expect_same records "$input" out
	fi

	# Through pipe format, compressed, and back: no sample is lost.
	stream "$input" | fixup --symfs nothing -z - -o - >piped
	stream piped | fixup --symfs nothing -n -
	expect_json ".samples == $samples" report
	if command -v perf >/dev/null && perf script -G -F time -i "$input" >shown 2>/dev/null; then
		stream piped | expect_perf_reads "$(wc -l <shown)" -
	fi
done

# The index of AUX traces follows them when compression moves them.
fixup -f -z "$PEBS_FIXUP_RECORDINGS/intel-pt.data" -o out
expect_same traces "$PEBS_FIXUP_RECORDINGS/intel-pt.data" out
