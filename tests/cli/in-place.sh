#!/bin/bash
# --in-place: the repaired recording takes the name, and the original is never lost.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

build calls calls.c
mkdir made runs
step_through -o made/file -o made/directory,container=directory,cpus=2 -o made/pipe,container=pipe \
	-o made/zstd,zstd=81 -o made/sound,none -o made/sound-zstd,none,zstd=81 -- ./calls
rm made/*.truth
chmod -R u=rwX,g=rX,o= made/*
[ "$(id -u)" != 0 ] || chown -R 1234:5678 made/*
cp -a made/* runs

expect_exit 0 pebs-fixup --in-place runs/* --json reports
for name in file directory pipe zstd; do
	pebs-fixup -q made/$name -o $name.out
	diff -r runs/$name $name.out || fail "$name is not what -o writes"
	diff -r runs/$name.orig made/$name || fail "the original of $name is not kept"
	diff <(find runs/$name -printf '%m %u %g\n') <(find made/$name -printf '%m %u %g\n') ||
		fail "$name has other rights"
done
for name in sound sound-zstd; do
	cmp runs/$name made/$name
	[ ! -e runs/$name.orig ] || fail "$name needed no change"
done
jq -s 'map(.output | values)' reports >outputs
expect_json '. == ["runs/directory", "runs/file", "runs/pipe", "runs/zstd"]' outputs

# A second run has nothing to change; one that has needs --force, and keeps the first original.
expect_exit 0 pebs-fixup --in-place runs/file
expect_match 'left as it is' stderr
for name in file directory; do
	expect_exit 2 pebs-fixup --in-place --resolve runs/$name
	expect_match "$name.orig: already exists" stderr
	diff -r runs/$name $name.out
	diff -r runs/$name.orig made/$name
	expect_exit 0 pebs-fixup --in-place --resolve --force runs/$name
	pebs-fixup -q $name.out --resolve -o $name.resolved
	diff -r runs/$name $name.resolved
	diff -r runs/$name.orig made/$name
done

cp made/file one
ln -s one link
expect_exit 0 pebs-fixup --in-place -n one
expect_exit 2 pebs-fixup --in-place one --json one.orig
expect_exit 2 pebs-fixup --in-place one -o other
expect_exit 2 pebs-fixup --in-place - <one
expect_exit 2 pebs-fixup --in-place <(cat one)
expect_exit 2 prlimit --fsize=100000 pebs-fixup --in-place one
mkdir one.orig
touch one.orig/notes
expect_exit 2 pebs-fixup --in-place --force one
rm one.orig/notes
rmdir one.orig
cmp one made/file
expect_exit 0 pebs-fixup --in-place link
[ -L link ] || fail "the link was replaced"
cmp one file.out
cmp one.orig made/file
[ -z "$(find . -name '.pebs-fixup-*')" ] || fail "a temporary file was left"
