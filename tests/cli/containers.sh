#!/bin/bash
# One recording gets the same repair in every container, and comes out in the one it came in.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?}/tests/cli/lib.sh"
# shellcheck source=tests/recordings/lib.sh
. "$top_srcdir/tests/recordings/lib.sh"

samples=150
simulate $samples file pipe,container=pipe zstd,zstd=81 zstd2,zstd=83 cpus,cpus=4 \
	pipe-cpus,container=pipe,cpus=4 pipe-zstd2,container=pipe,zstd=83,cpus=4 \
	threads,container=directory,cpus=4 threads-zstd,container=directory,cpus=4,zstd=81

fixup file -o file.out
expect_json '.repaired > 10' report
repaired=$(jq .repaired report)
expect_same frames file file.out
paste <(show records file) <(show records file.out) <(show marks file.out) >compared
awk -F '\t' '($1 != $2) != ($3 == "marked") { exit 1 }' compared ||
	fail "the samples that changed are not those that are marked"
[ "$(stat -c '%a %Y' file.out)" = "600 $(stat -c %Y file)" ] || fail "wrong mode or time"

show stacks file.out >wanted

# check OUTPUT CONTAINER: the run that made it repaired what the file's did.
check() {
	expect_json ".samples == $samples and .repaired == $repaired" report
	expect_container "$1" "$2"
	show stacks "$1" | cmp - wanted
	[[ $2 = *83* ]] || expect_perf_reads $samples "$1"
}

while read -r name container; do
	fixup "$name" -o "$name.out"
	check "$name.out" "$container"
done <<-EOF
	pipe pipe
	cpus file
	zstd file 81 level=1
	zstd2 file 83 level=1
	pipe-zstd2 pipe 83 level=1
	threads directory
	threads-zstd directory 81 level=1
EOF
[ "$(ls threads)" = "$(ls threads.out)" ] || fail "the directory's files differ"

stream pipe-cpus | fixup - -o - >streamed
check streamed pipe
stream pipe-zstd2 | fixup --no-compress - -o - >streamed
check streamed pipe
stream pipe | fixup -z5 - -o - >streamed
check streamed "pipe 81 level=5"
stream file | fixup - -o spooled
cmp spooled file.out

# Standard output is always pipe format.
fixup file -o - >converted
check converted pipe
fixup zstd -o - >converted
check converted "pipe 81 level=1"
fixup threads -o - >converted
check converted pipe

fixup -z7 file -o packed
check packed "file 81 level=7"
fixup --no-compress zstd2 -o unpacked
check unpacked file
fixup -z threads -o threads.packed
check threads.packed "directory 81 level=1"

# Mappings come as late as they can, in a stream that cannot be read twice.
for oddity in overwrite late-maps no-rounds; do
	edit --edit $oddity pipe-cpus odd
	stream odd | fixup - -o - >odd.out
	show stacks odd.out | cmp - wanted
done

mkdir -p kcore/kcore_dir
cp file kcore/data
echo symbols >kcore/kcore_dir/kallsyms
fixup kcore -o kcore.out
cmp kcore.out/data file.out
cmp kcore.out/kcore_dir/kallsyms kcore/kcore_dir/kallsyms
expect_exit 2 pebs-fixup -n threads/data
expect_match 'give the directory' stderr

# A second run changes nothing, and the header says once that the first did.
for name in file.out pipe.out zstd.out; do
	fixup -f $name -o again
	expect_json '.repaired == 0' report
	cmp $name again
done
fixup --resolve file.out -o resolved
[ "$(grep -aoc '# repaired by pebs-fixup' resolved)" = 1 ] || fail "not marked once"
if command -v perf >/dev/null; then
	perf report --header-only -i file.out >header
	expect_match '^# cmdline : .*perf record.* # repaired by pebs-fixup' header
fi
