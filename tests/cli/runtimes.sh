#!/bin/bash
# The run-time libraries of other languages: frames and stacks that C's do not have.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

# A formatted write has one frame of variable size above another.
if can_use gfortran; then
	gfortran -O2 -o write "$fixtures/cases/write.f90"
	step_through --skip 200000 --gap 60 --samples 1000 -o write.pebs,dump=16384 \
		-o write.ibs,ibs,address,dump=16384 -- ./write
	repair write.pebs
	expect_score write.pebs "$one_step_goal"
	repair write.ibs
	expect_score write.ibs ".before.right < 60 and .after.right >= 90 and .after.harmed <= 0.5
		and .after.children_error <= 3 and $honest"
fi

# Go switches stacks, and its roots have no CFI that says so. perf cannot unwind it at all.
if can_use go && can_use hotspot; then
	CGO_ENABLED=0 go build -o goroutine "$fixtures/cases/goroutine.go"
	GOMAXPROCS=1 GODEBUG=asyncpreemptoff=1 skidsim --gap 100 --skip 500000 --samples 1000 \
		-o go.pebs -o go.ibs,ibs,address -- ./goroutine
	repair go.pebs --resolve
	expect_json '.events[0].regime == "one_step"' go.pebs.json
	expect_score go.pebs '.before.right < 95 and .after.right >= 99 and .after.harmed == 0' \
		--before-reader perfparser
	repair go.ibs --resolve
	expect_score go.ibs '.after.right >= 85 and .after.harmed <= 0.5
		and .after.children_error <= 3' --before-reader perfparser
fi
finish
