#!/bin/bash
# What each release wrote opens whole and is left as it is, and what scripts used still works.
# tests/recordings/released/COMMIT/ has its outputs for simulated recordings: repaired.data is of
# PEBS, and the others, and the JSON report, are of one of IBS.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?run this through make check}/tests/cli/lib.sh"

need jq
releases=$top_srcdir/tests/recordings/released
mkdir empty

# expect_opened RELEASE NAME...
expect_opened() {
	local released=$releases/$1 name
	expect_exit 0 pebs-fixup -f "$released/repaired.data" -o out --symfs empty --json out.json
	expect_json '.precise == 60 and .reasons.already_repaired > 10' out.json
	cmp "$released/repaired.data" out

	for name in "${@:2}"; do
		expect_exit 0 pebs-fixup -f "$released/$name.data" -o "$name" --symfs empty --json "$name.json"
		expect_json ".samples == 60 and .precise == 60 and .repaired + .cut + .guessed == 0
			and .reasons.already_repaired == $(jq .repaired "$released/report.json")" "$name.json"
		[ "$name" = compressed ] || cmp "$released/$name.data" "$name"
	done
	# Their marks state no chance, so a guess still counts as not right.
	expect_json ".reasons.already_broken == $(jq .broken "$released/report.json")
		and .expected_right <= 100 * (1 - .broken / 60) + 0.01" cut.json
	pebs-fixup -qf compressed -o unpacked --no-compress --symfs empty
	pebs-fixup -qf "$released/compressed.data" -o expected --no-compress --symfs empty
	cmp unpacked expected
}

expect_opened c9d297f cut guessed resolved piped compressed
expect_opened dea8f22 cut guessed resolved piped compressed completed

# The options of the first release, and those that the second added.
cp "$releases/c9d297f/cut.data" in
expect_exit 1 pebs-fixup --input in --output out --force --no-compress --resolve --salvage \
	--jobs 2 --symfs empty --buildid-dir empty --min-confidence 0.9 --broken keep --realign \
	--max-broken 0 --verify --json json --sample-log log --flamegraph svg --folded-before before \
	--folded-after after --verbose --progress
expect_exit 0 pebs-fixup -i in --output-dir folder -f -z3 -j 1 -q --no-progress --min 0.5
expect_exit 0 pebs-fixup --dry-run --quiet --compress=2 in --explain "$(head -n 1 log | jq -r '"\(.tid)@\(.time)"')"
expect_exit 2 pebs-fixup -n absent
expect_exit 1 pebs-fixup in --in-place --complete --symfs empty --min-right 99 --min-whole 0 \
	--pprof profile --event cycles --weight period --inline

# keys FILE: each path, with its type. Reasons are left out of a report that has none of them.
keys() {
	jq -r 'paths(. != null) as $path | select($path[:-1] | index("reasons") | not)
		| "\($path | map(strings) | join(".")) \(getpath($path) | type)"' "$1" | sort -u
}
for report in "$releases"/*/report.json; do
	gone=$(comm -23 <(keys "$report") <(keys json) | xargs)
	[ -z "$gone" ] || fail "keys of $report are gone: $gone"
done
expect_json '.schema == 1' json
head -n 1 log >line
expect_json '["offset", "pid", "tid", "time", "verdict", "reason", "inferred", "confidence",
	"chance_right"] - keys == []' line
