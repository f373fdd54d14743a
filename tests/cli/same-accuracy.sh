#!/bin/bash
# The same samples in every container are repaired alike, and other programs open the results.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

build calls calls.c
step_through --samples 500 -o file -o unordered,cpus=4 -o pipe,container=pipe,cpus=4 \
	-o stream,container=pipe,cpus=4 -o directory,container=directory,cpus=3 \
	-o zstd,zstd=81,cpus=2 -o zstd2,zstd=83,cpus=2 -o zstd-pipe,container=pipe,zstd=81 \
	-o zstd-directory,container=directory,zstd=81,cpus=2 -o mmap-ids,build-ids=mmap \
	-o no-ids,build-ids=none -o to-pipe -- ./calls

repair file
expect_score file "$one_step_goal"
alike="$one_step_goal and (.after.right - $(jq .after.right file.score) | fabs) <= 0.2"

for name in unordered pipe directory zstd zstd-pipe zstd-directory mmap-ids no-ids; do
	repair $name
	expect_score $name "$alike"
done

# shellcheck disable=SC2002 # The input must not be seekable.
cat stream | pebs-fixup - -o - --sample-log stream.log >stream.out 2>stream.summary
expect_score stream "$alike"
pebs-fixup to-pipe -o - --sample-log to-pipe.log >to-pipe.out 2>to-pipe.summary
expect_score to-pipe "$alike"

# perf 6.1 does not know the newer compressed record.
repair zstd2 --no-compress
expect_score zstd2 "$alike" --before file

if can_use hotspot; then
	for name in file unordered stream zstd2; do
		expect_score $name '.after.right >= 99 and .after.harmed == 0' --reader perfparser \
			--before file
	done
fi
finish
