#!/bin/bash
# Folded stacks, the flame graph and pprof give perf's shares, with uneven periods and two events.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

build phases phases.c -g
perf record -q -N --no-bpf-event -F 997 -e page-faults:u,cpu-clock:u --call-graph dwarf -o both \
	./phases 2>stderr || skip "perf cannot record here: $(cat stderr)"
pebs-fixup -q both --resolve -o resolved --pprof profile.pb.gz
perf_shares resolved --children >shares
functions='^(main|quickly|slowly)$'

# Each of these prints lines of a function and its Children share.
in_perf() {
	awk -v event="'$1" '/^# Samples/ { here = index($0, event) }
		here && $3 == "[.]" { print $4, $1 + 0 }' shares
}

in_folded() {
	awk '{ n = split($1, names, ";"); total += $NF; delete seen
		for (i = 2; i <= n; i++) if (!seen[names[i]]++) sums[names[i]] += $NF }
		END { for (name in sums) print name, 100 * sums[name] / total }' "$1"
}

in_pprof() {
	go tool pprof -top -cum -nodefraction 0 -sample_index "$1:u" profile.pb.gz |
		awk '$5 ~ /%$/ { print $6, $5 + 0 }'
}

# gap FILE FILE: the largest between them, in points.
gap() {
	awk -v functions="$functions" '$1 ~ functions { gaps[$1] += FILENAME == ARGV[1] ? $2 : -$2; n++ }
		END { for (name in gaps) if (gaps[name] ^ 2 > most ^ 2) most = gaps[name]
			print n == 6 ? sqrt(most ^ 2) : "null" }' "$@" | tee gap
}

for event in page-faults cpu-clock; do
	in_perf $event >$event.perf
	pebs-fixup both --event $event --weight period --folded-after folded --json report.json
	expect_json 'all(.advice[]; .code != "uneven_periods" and .code != "several_events")' report.json
	gap $event.perf <(in_folded folded)
	expect_json '. and . <= 0.1' gap
	if can_use go; then
		gap $event.perf <(in_pprof $event)
		expect_json '. and . <= 0.1' gap
	fi
done

# By default, folded stacks count the samples of all events, and say when that misleads.
pebs-fixup both --folded-after folded --json report.json
expect_json ".samples == $(awk '{ n += $NF } END { print n }' folded)
	and any(.advice[]; .code == \"several_events\" and .level == \"warning\")" report.json
pebs-fixup both --event page-faults:u --folded-after folded --flamegraph graph.svg --json report.json
expect_json 'any(.advice[]; .code == "uneven_periods")' report.json
gap page-faults.perf <(in_folded folded)
expect_json '. > 1' gap
sed -En '/<g id="after"/,${/<title>/{N; s/.*<title>(\w+)\n[^(]*\(([0-9.]+)%.*/\1 \2/p}}' graph.svg |
	awk '{ sums[$1] += $2 } END { for (name in sums) print name, sums[name] }' >drawn
gap page-faults.perf drawn
expect_json '. and . <= 0.1' gap

expect_exit 2 pebs-fixup both --event cycles --folded-after folded
expect_match 'no samples are of --event cycles.*page-faults:u, cpu-clock:u' stderr
expect_exit 2 pebs-fixup -n both --weight period

pebs-fixup -q -j 5 both --resolve --pprof again.pb.gz
cmp profile.pb.gz again.pb.gz
finish
