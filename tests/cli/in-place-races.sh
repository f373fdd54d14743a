#!/bin/bash
# --in-place replaces only what it read, whatever happens meanwhile, on any file system.
# shellcheck source=tests/cli/replacing.sh
. "${top_srcdir:?run this through make check}/tests/cli/replacing.sh"

build calls calls.c
step_through -o file -o directory,container=directory,cpus=2 -- ./calls
step_through -o newer -- ./calls
for name in file directory; do
	pebs-fixup -q $name -o $name.repaired
	pebs-fixup -q $name --resolve -o $name.resolved
done
use_file_system

# start_with RECORDING
start_with() {
	rm -rf in
	mkdir in
	cp -r "$1" in/data
}

for plain in '' yes; do
	[ -z "$plain" ] || export PLAIN_RENAMES=$plain
	for name in file directory; do
		start_with $name
		expect_exit 0 pebs-fixup --in-place in/data
		diff -r in/data $name.repaired
		expect_exit 0 pebs-fixup --in-place -f --resolve in/data
		diff -r in/data.orig $name
		expect_exit 0 pebs-fixup $name -o in/copy
		expect_exit 0 pebs-fixup $name --resolve -f -o in/copy
		diff -r in/copy $name.resolved
		expect_files in copy data data.orig

		# perf starts another recording.
		start_with $name
		hold pebs-fixup --in-place -f in/data
		mv in/data in/data.old
		cp newer in/data
		release 2
		[ $name = directory ] || expect_match 'in/data: not replaced: another program' held.stderr
		cmp in/data newer
		diff -r in/data.old $name
		expect_files in data data.old

		# Another repair ends first.
		start_with $name
		hold pebs-fixup --in-place -f in/data
		expect_exit 0 pebs-fixup --in-place -f --resolve in/data
		release 2
		expect_match 'in/data: not replaced: another program' held.stderr
		diff -r in/data $name.resolved
		diff -r in/data.orig $name
		expect_files in data data.orig
	done
done

# The file is written over, and keeps its inode.
start_with file
hold pebs-fixup --in-place in/data
cat newer >in/data
release 2
cmp in/data newer
expect_files in data

# Until perf ends, its header gives the data no size.
start_with file
dd if=/dev/zero of=in/data bs=8 seek=6 count=1 conv=notrunc status=none
cp in/data unfinished
exec 3>>in/data
expect_exit 2 pebs-fixup --in-place in/data 3>&-
expect_match 'in/data: not replaced: it is still being written' stderr
exec 3>&-
expect_exit 0 pebs-fixup --in-place in/data
cmp in/data.orig unfinished
