#!/bin/bash
# Killed recordings are rescued; cut and corrupt ones are refused, or salvaged on request.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?}/tests/cli/lib.sh"
# shellcheck source=tests/recordings/lib.sh
. "$top_srcdir/tests/recordings/lib.sh"

samples=100
simulate $samples file pipe,container=pipe zstd,zstd=81,cpus=4 threads,container=directory,cpus=2

# refused PATTERN INPUT
refused() {
	expect_exit 2 pebs-fixup "$2" -o out
	expect_match "$2.*offset" stderr
	expect_match "$1" stderr
	expect_nothing_left out
}

# recovered ADVICE SAMPLES: of ./out
recovered() {
	expect_json "any(.advice[]; .code == \"$1\") and .samples $2 and .repaired > 0" report
	expect_perf_reads "$(jq .samples report)" out
	fixup -n out
	expect_json 'all(.advice[]; .code != "rescued" and .code != "salvaged")' report
	rm -r out
}

edit --killed file killed
fixup killed -o out
recovered rescued "== $samples - 1"
edit --killed zstd killed
fixup killed -o out
expect_container out "file 81 level=1"
recovered rescued "< $samples"
cp -r threads killed-threads
edit --killed threads/data killed-threads/data
truncate -s -500 killed-threads/data.1
fixup killed-threads -o out
recovered rescued "< $samples"

for name in file pipe zstd; do
	head -c $(($(stat -c %s $name) * 7 / 10)) $name >short
	refused 'truncated.* [0-9]+ good records; --salvage' short
	fixup --salvage short -o out
	recovered salvaged "< $samples"
done
head -c -10 file >short
refused truncated short
fixup --salvage short -o out
recovered salvaged "== $samples"
head -c 500000 pipe | expect_exit 2 pebs-fixup - -o out
expect_match 'standard input.*truncated' stderr
expect_nothing_left out
truncate -s -500 threads/data.1
refused 'data\.1.*truncated' threads

edit --edit big-dyn-size file corrupt
refused 'more stack than its dump' corrupt
fixup --salvage corrupt -o out
recovered salvaged "== $samples - 1"

{ cat pipe && echo '[ perf record: Captured and wrote 0.8 MB - ]'; } >chatty
stream chatty | fixup - -o out
recovered trailing_text "== $samples"

# No records and no features, yet finished: its attrs follow the data.
edit --edit nothing --attrs-last file hollow
fixup hollow -o hollow.out
cmp hollow hollow.out

: >empty
refused 'it is empty' empty
refused 'not a perf.data' program
{ printf 2ELIFREP && tail -c +9 file; } >swapped
refused big-endian swapped
gzip <file >file.gz
refused 'gzip.*unpack it' file.gz
head -c 50 file >short
refused 'inside the header' short
