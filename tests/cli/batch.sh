#!/bin/bash
# Many recordings at once, the gate, and the JSON that a CI job reads.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

build calls calls.c
mkdir -p runs/a runs/b runs/c empty
step_through -o runs/a/perf.data -o runs/b/perf.data,ibs -o plain,none -o chains,graph=fp \
	-o unnamed,build-ids=none -- ./calls
head -c 100000 runs/a/perf.data >runs/c/perf.data

# A bad file does not stop the rest, and the worst status is the batch's.
expect_exit 2 pebs-fixup --output-dir out --json all.json runs/{a,c,b}/perf.data
[ "$(wc -l <stderr)" = 4 ] || fail "not a line for each file and a total: $(cat stderr)"
expect_match 'total: 3 files \(2 ok, 0 failed a check, 1 error\); expected right: .*; 800 samples' stderr
[ ! -e out/runs/c/perf.data ] || fail "the cut file has an output"
jq -s . all.json >lines.json
expect_json 'map(.status) == ["ok", "error", "ok"] and all(.schema == 1)
	and map(.output) == ["out/runs/a/perf.data", null, "out/runs/b/perf.data"]
	and (.[1].error | .code == "truncated" and .offset > 0)' lines.json
expect_json 'map(select(.status == "ok")) | all(
	.precise == .consistent + .repaired + .broken + .unchecked and .precise == (.reasons | add)
	and .repaired == .deduced + .inferred and .samples == ([.events[].samples] | add))' lines.json

# What one file taught about a binary does not change the next one's repair.
repair runs/b/perf.data
cmp runs/b/perf.data.out out/runs/b/perf.data
expect_match 'repaired .* [0-9]+ deduced, [1-9][0-9]* inferred' runs/b/perf.data.summary
expect_match 'AMD IBS, long skid' runs/b/perf.data.summary

# The sample log has the same verdicts, in file order.
jq -s --slurpfile report runs/b/perf.data.json '{ log: ., report: $report[0] }' \
	runs/b/perf.data.log >both.json
expect_json '(.log | group_by(.reason) | map({ (.[0].reason): length }) | add) == .report.reasons
	and (.log | map(.offset) | . == unique)' both.json

# No report depends on the number of threads.
for jobs in 1 5; do
	mkdir j$jobs
	(cd j$jobs && pebs-fixup ../runs/b/perf.data -v -j $jobs --verify --json json --sample-log log \
		--flamegraph svg --folded-before before --folded-after after 2>summary)
done
diff -r j1 j5

# Outputs stay inside the directory, and clashes are refused before anything is written.
(cd runs/a && pebs-fixup -q --output-dir inside ../b/perf.data "$PWD/perf.data")
ls runs/a/inside/b/perf.data "runs/a/inside/$PWD/runs/a/perf.data"
expect_exit 2 pebs-fixup --output-dir clash plain runs/a/perf.data ./runs//a/perf.data
expect_match 'would collide' stderr
[ ! -e clash ] || fail "the batch was started"
expect_exit 2 pebs-fixup -f --output-dir . plain
expect_match 'never overwritten' stderr
expect_exit 2 pebs-fixup --output-dir out runs/a/perf.data plain
ls out/plain

# The gate. A failed one still leaves the output and the report.
expect_exit 0 pebs-fixup -n --max-broken 1 runs/a/perf.data plain
expect_exit 1 pebs-fixup -n --max-broken 1 chains
expect_exit 1 pebs-fixup -q --max-broken 1 --symfs empty --json - unnamed -o gated
expect_match 'gate failed: 100.00%.*--symfs' stderr
expect_json '.status == "gate_failed" and .unchecked == 400' stdout
ls gated
mv calls gone
expect_exit 1 pebs-fixup -n --max-broken 1% plain runs/a/perf.data
expect_match 'warning: missing_object' stderr
expect_exit 0 pebs-fixup -n --max-broken 100 runs/a/perf.data

# Names stay text.
name=$'evil\e[2J\n\xff"'
cp plain "$name"
expect_exit 0 pebs-fixup -n --json - "$name"
expect_json '.input == "evil\u001b[2J\n\\xff\""' stdout
grep -qF 'evil\x1b[2J\x0a\xff"' stderr || fail "the name was not escaped: $(cat -v stderr)"

perf record -q -N -e cpu-clock:u -o flat -- bash -c 'for ((i = 0; i < 50000; i++)); do :; done' ||
	skip "perf cannot record here, so a capture without stacks was not gated"
expect_exit 1 pebs-fixup -n --max-broken 100 flat
expect_match 'gate failed: no user stacks; record with --call-graph dwarf' stderr
