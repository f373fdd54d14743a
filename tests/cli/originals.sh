#!/bin/bash
# A .orig belongs to the recording beside it, and is the first form of it.
# shellcheck source=tests/cli/replacing.sh
. "${top_srcdir:?run this through make check}/tests/cli/replacing.sh"

build calls calls.c
for run in first second; do
	step_through -o $run.file -o $run.directory,container=directory,cpus=2 \
		-o $run.pipe,container=pipe -o $run.zstd,zstd=81 -- ./calls
done
step_through -o sound,none -- ./calls

# record RECORDING: as perf does.
record() {
	[ ! -e in/data ] || { rm -rf in/data.old && mv in/data in/data.old; }
	cp -r "$1" in/data
}

# start_with RECORDING: repaired.
start_with() {
	rm -rf in
	mkdir in
	record "$1"
	pebs-fixup -q --in-place in/data
}

for kind in file directory pipe zstd; do
	# Neither a copy nor further changes part the two.
	start_with first.$kind
	mv in moved
	cp -r moved in
	rm -r moved
	for option in --compress --resolve --no-compress; do
		expect_exit 0 pebs-fixup --in-place -f $option in/data
		diff -r in/data.orig first.$kind
	done
	expect_files in data data.orig

	record second.$kind
	expect_exit 2 pebs-fixup --in-place in/data
	expect_exit 0 pebs-fixup --in-place -f in/data
	diff -r in/data.orig second.$kind
	diff -r in/data.old.orig first.$kind

	# Runs that change nothing. Only --force deletes.
	record sound
	expect_exit 0 pebs-fixup --in-place in/data
	expect_files in data data.old data.old.orig data.old.orig.1
	diff -r in/data.old.orig second.$kind
	diff -r in/data.old.orig.1 first.$kind
	record sound
	expect_exit 0 pebs-fixup --in-place -f in/data
	expect_files in data data.old data.old.orig.1
done

# The moved recording is repaired again before its original has followed it.
start_with first.file
record second.file
expect_exit 0 pebs-fixup --in-place -f --resolve in/data.old in/data
cmp in/data.old.orig first.file
cmp in/data.orig second.file

# None of these is the original, so the input is kept.
head -c 300000 first.file >short
pebs-fixup -q first.file -o repaired
echo notes >text
for impostor in second.file short repaired text; do
	rm -rf in
	mkdir in
	record first.file
	cp $impostor in/data.orig
	expect_exit 0 pebs-fixup --in-place -f in/data
	cmp in/data.orig first.file
	expect_files in data data.orig
done

# Nor is a link to the input.
ln -sf data in/data.orig
expect_exit 2 pebs-fixup --in-place -f --resolve in/data
cmp in/data repaired

# A second repair of a directory would lose what it does not copy.
start_with first.directory
ln -s elsewhere in/data/link
expect_exit 2 pebs-fixup --in-place -f --resolve in/data
expect_match "in/data: holds files that are not perf's" stderr
[ -L in/data/link ] || fail "the link is gone"
