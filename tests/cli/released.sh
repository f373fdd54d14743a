#!/bin/bash
# What the last release wrote opens whole and is left as it is, and what scripts used still works.
# tests/recordings/released/ has its outputs for simulated recordings: repaired.data is of PEBS,
# and the others, and the JSON report, are of one of IBS.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?run this through make check}/tests/cli/lib.sh"

need jq
released=$top_srcdir/tests/recordings/released
repaired=$(jq .repaired "$released/report.json")
broken=$(jq .broken "$released/report.json")
mkdir empty

expect_exit 0 pebs-fixup "$released/repaired.data" -o repaired --symfs empty --json repaired.json
expect_json '.precise == 60 and .reasons.already_repaired > 10' repaired.json
cmp "$released/repaired.data" repaired

for name in cut guessed resolved piped compressed; do
	expect_exit 0 pebs-fixup "$released/$name.data" -o $name --symfs empty --json $name.json
	expect_json ".samples == 60 and .precise == 60 and .reasons.already_repaired == $repaired
		and .repaired + .cut + .guessed == 0" $name.json
	[ $name = compressed ] || cmp "$released/$name.data" $name
done
expect_json ".reasons.already_broken == $broken" cut.json
pebs-fixup -q compressed -o unpacked --no-compress --symfs empty
pebs-fixup -q "$released/compressed.data" -o expected --no-compress --symfs empty
cmp unpacked expected

cp "$released/cut.data" in
expect_exit 1 pebs-fixup --input in --output out --force --no-compress --resolve --salvage \
	--jobs 2 --symfs empty --buildid-dir empty --min-confidence 0.9 --broken keep --realign \
	--max-broken 0 --verify --json json --sample-log log --flamegraph svg --folded-before before \
	--folded-after after --verbose --progress
expect_exit 0 pebs-fixup -i in --output-dir folder -f -z3 -j 1 -q --no-progress --min 0.5
expect_exit 0 pebs-fixup --dry-run --quiet --compress=2 in --explain "$(head -n 1 log | jq -r '"\(.tid)@\(.time)"')"
expect_exit 2 pebs-fixup -n absent

# keys FILE: each path, with its type. Reasons are left out of a report that has none of them.
keys() {
	jq -r 'paths(. != null) as $path | select($path[:-1] | index("reasons") | not)
		| "\($path | map(strings) | join(".")) \(getpath($path) | type)"' "$1" | sort -u
}
[ -z "$(comm -23 <(keys "$released/report.json") <(keys json))" ] ||
	fail "keys are gone: $(comm -23 <(keys "$released/report.json") <(keys json) | xargs)"
expect_json '.schema == 1' json
head -n 1 log >line
expect_json '["offset", "pid", "tid", "time", "verdict", "reason", "inferred", "confidence"]
	- keys == []' line
