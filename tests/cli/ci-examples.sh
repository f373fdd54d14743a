#!/bin/bash
# Runs the commands of the examples in docs/ci.md, with the simulator in place of perf record, and
# then with the real perf.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need make

# block HEADING: the code under it.
block() {
	awk -v heading="## $1" '/^## / { here = $0 == heading }
		/^```/ { code = !code; next } here && code' "$top_srcdir/docs/ci.md"
}

block 'GitHub Actions' | awk '!/^          / { run = 0 } run; /^ +run: \|$/ { run = 1 }' >github
block 'GitLab CI' | sed -n '/^  script:$/,/^  [a-z]/s/^    - //p' >gitlab
block 'Choosing the gate' >shares
block 'Comparing two commits' >compare

mkdir simulated
cat >simulated/perf <<'END'
#!/bin/bash
while [ "$1" != -o ]; do shift; done
skidsim -n 300 -o "$2,${REGIME:-intel-c},no-truth" "${@:3}"
[ -z "${LOSE_BINARY:-}" ] || rm benchmark
END
chmod +x simulated/perf

# run_job SCRIPT EXIT-CODE ROUNDS: in a new project, which is left as the working directory.
run_job() {
	cd "$(mktemp -d -p "$scratch")"
	cp "$fixtures/tune/indexer.c" .
	cat >benchmark.c <<-END
		#define main run_rounds
		#include "indexer.c"
		#undef main
		int main(void) { return run_rounds(2, (char *[]){ "benchmark", "$3", NULL }); }
	END
	printf 'CFLAGS = -D_GNU_SOURCE -O2 -pthread\n' >Makefile
	expect_exit "$2" env -u MAKEFLAGS -u CC -u CPPFLAGS -u LDFLAGS bash -e "$scratch/$1"
}

repaired='.status == "ok" and .repaired > 0 and .resolved == 300 and .kept_dump == 0'
PATH=$scratch/simulated:$PATH run_job github 0 1000000000
expect_json "$repaired" profile/report.json
expect_match '<svg' profile/flamegraph.svg
[ "$(perf script -G -F time -i profile/perf.data | wc -l)" = 300 ] || fail "perf misses samples"

PATH=$scratch/simulated:$PATH run_job gitlab 0 1000000000
jq --slurp . profile/report.json >reports
expect_json "length == 2 and all($repaired)" reports
[ "$(echo profile/runs/*)" = "profile/runs/large.data profile/runs/small.data" ] ||
	fail "the batch wrote $(echo profile/runs/*)"
expect_exit 0 bash -e "$scratch/shares"
expect_match '^runs/small.data(\s[0-9.]+){2}$' stdout

# A healthy AMD recording passes, though many of its stacks are guesses.
REGIME=ibs,address PATH=$scratch/simulated:$PATH run_job github 0 1000000000
expect_json '.broken > .precise / 10' profile/report.json

# Without the binary a gate fails the job, whatever the event. The artifacts are still there, and
# hold no dumps.
for regime in intel-c none; do
	REGIME=$regime LOSE_BINARY=1 PATH=$scratch/simulated:$PATH run_job github 1 1000000000
	expect_json '.status == "gate_failed" and .output == "profile/perf.data" and .kept_dump == 0
		and .output_bytes < .input_bytes / 20' profile/report.json
done

# What real hardware makes of the gate depends on the CPU, so only errors count here.
perf record --call-graph dwarf -o probe.data -- true >probe.log 2>&1 ||
	skip "perf cannot record here, so the examples ran only with the simulator"
for job in github gitlab; do
	sed -E 's/--min-(right|whole) [0-9.]+//g' "$scratch/$job" >"$scratch/ungated"
	run_job ungated 0 50
	expect_json '.status == "ok" and .events[0].call_graph == "dwarf"' profile/report.json
done

# The second commit renames a slow function.
if can_use git; then
	cd "$(mktemp -d -p "$scratch")"
	git init -q
	commit() {
		sed "s/slowly/$1/" "$fixtures/cases/phases.c" >benchmark.c
		git add benchmark.c
		git -c user.name=test -c user.email=test@example.invalid commit --allow-empty -qm "$1"
	}
	compare=(env -u MAKEFLAGS -u CC -u CFLAGS -u CPPFLAGS -u LDFLAGS bash -e "$scratch/compare")
	commit old
	commit added
	expect_exit 1 "${compare[@]}"
	expect_match '^added in benchmark: from 0% to [1-9][0-9]*%$' stderr
	if can_use go; then
		go tool pprof -top -cum -diff_base HEAD~1.pb.gz HEAD.pb.gz >difference
		expect_match ' [0-9][^ ]* +[0-9.]+% +added$' difference
		expect_match ' -[0-9][^ ]* +[0-9.]+% +old$' difference
	fi
	cp HEAD.json HEAD~1.json
	sed -n '/^jq /,$p' "$scratch/compare" >judge
	expect_exit 0 bash -e judge
fi
finish
