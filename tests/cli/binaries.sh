#!/bin/bash
# Binaries are found where perf finds them, and a wrong one is never repaired against.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need objcopy readelf
mkdir bin
build bin/app calls.c -g -Wl,--build-id
step_through -o header -o mmap,build-ids=mmap -o unnamed,build-ids=none -- bin/app
app=$(realpath bin/app)
id=$(readelf -n "$app" | awk '/Build ID/ { print $3 }')
cp "$app" recorded
pebs-fixup -q header -o right

# expect_app STATUS RECORDING [OPTION]...
expect_app() {
	repair "${@:2}"
	expect_json "any(.objects[]; (.path | test(\"/app\")) and .status == \"$1\"
		and .verified == (.status == \"verified\") and .samples > 300)" "$2.json"
	case $1 in
	verified | unverified) expect_json '.repaired > 50' "$2.json" ;;
	*) expect_json '.unchecked > 300' "$2.json" ;;
	esac
}

# expect_found [OPTION]...: and the repair is the same as with the binary in place.
expect_found() {
	expect_app verified header "$@"
	cmp header.out right
}

# fill_cache DIR FILE: as perf record and perf archive lay it out.
fill_cache() {
	mkdir -p "$1/$app/$id" "$1/.build-id/${id:0:2}"
	cp "$2" "$1/$app/$id/elf"
	ln -sfn "../..$app/$id" "$1/.build-id/${id:0:2}/${id:2}"
}

expect_app verified mmap
expect_app unverified unnamed
expect_match 'app.*unverified.*before any is rebuilt' unnamed.summary

rm "$app"
expect_app missing header
expect_match "$app \(build-id ${id:0:12}\) not found, [0-9]+ samples unchecked: .*--symfs" \
	header.summary

fill_cache cache recorded
expect_found --buildid-dir bin --buildid-dir cache
expect_found --symfs cache
PERF_BUILDID_DIR=cache expect_found
printf '[ui]\n\tdir = bin\n[buildid]\n\tdir = %s # mine\n' "$PWD/cache" >.perfconfig
expect_found
rm .perfconfig
mv cache .debug
expect_found
mkdir root
mv .debug root
expect_found --symfs root
mkdir -p "tree/${app%/*}" flat "old/.build-id/${id:0:2}"
cp recorded "tree/$app"
expect_found --symfs tree
cp recorded flat/app
expect_found --symfs flat
cp recorded "old/.build-id/${id:0:2}/${id:2}"
expect_found --buildid-dir old

# Another build in its place, and in the cache too, as when that holds a hard link.
build "$app" calls.c -O1 -fno-omit-frame-pointer -Wl,--build-id
fill_cache overwritten "$app"
for recording in header mmap; do
	expect_app mismatched $recording --buildid-dir overwritten
	expect_match 'not the recorded build.*samples unchecked.*--symfs' $recording.summary
done
expect_app rebuilt unnamed
expect_app rebuilt unnamed --symfs /
expect_match 'rebuilt.*inside instructions' unnamed.summary
expect_found --buildid-dir overwritten --buildid-dir old

# What is not a regular file is not opened: a writer to the FIFO would be let through.
rm "$app"
mkfifo "$app"
timeout 60 bash -c ': >bin/app; : >opened' &
writer=$!
expect_app unreadable header
expect_match 'not a regular file' header.summary
kill "$writer"
wait "$writer" || true
[ ! -e opened ] || fail "the FIFO was opened"
rm "$app"
head -c 1000 "$fixtures/cases/calls.c" >"$app"
expect_app unreadable header

# A name with " (deleted)": the same length of path, so that no record moves.
cp recorded bin/app-was-here!
step_through -o long-name,build-ids=mmap -- bin/app-was-here!
sed 's|/app-was-here!|/app (deleted)|g' long-name >deleted
cp recorded "$app"
expect_app verified deleted

# Symbols from a separate debug file: by build-id, by debug link, and by its CRC without an id.
# has_symbols RECORDING [OPTION]...
has_symbols() {
	pebs-fixup -q "$@" --folded-after - >folded && grep -q with_array folded
}
objcopy --only-keep-debug recorded app.debug
objcopy --strip-all --add-gnu-debuglink=app.debug recorded "$app"
mv app.debug aside
! has_symbols header || fail "the stripped binary has symbols"
expect_match '\[app\+0x[0-9a-f]+\]' folded
install -D aside "debug-root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
has_symbols header --symfs debug-root || fail "no debug file by build-id"
install -D aside bin/.debug/app.debug
has_symbols header || fail "no debug file by link"
objcopy --remove-section=.note.gnu.build-id "$app"
has_symbols unnamed --symfs / || fail "no debug file by CRC"
echo >>bin/.debug/app.debug
! has_symbols unnamed --symfs / || fail "a debug file with the wrong CRC was taken"

# The vdso: the cache's, or else the running kernel's if it is the same.
build clock clock.c
step_through --buildid-dir vdso-cache -o ticks -- ./clock
vdso='.objects[] | select(.path == "[vdso]")'
repair ticks
expect_json "$vdso | .verified and .file == null" ticks.json
repair ticks --buildid-dir vdso-cache
expect_json "$vdso | .verified and (.file | startswith(\"vdso-cache\"))" ticks.json
"$python" -c 'import sys; old = bytes.fromhex(sys.argv[1])
sys.stdout.buffer.write(sys.stdin.buffer.read().replace(old, old[::-1]))' \
	"$(jq -r "$vdso | .build_id" ticks.json)" <ticks >other-kernel
repair other-kernel
expect_json "$vdso | .status == \"missing\"" other-kernel.json

# perf 7.3 caches it, but records no build-id for it. The simulated kernel is a 6.6.
step_through -o unnamed-ticks,build-ids=none -- ./clock
for series in '6 5:missing' '6 6:unverified'; do
	# shellcheck disable=SC2086 # Two numbers.
	"$python" -c 'import re, sys
path, major, minor = sys.argv[1:]
image = open(path, "rb").read()
open(path, "wb").write(re.sub(rb"(?s)(?<=\x04\0{7}Linux\0{3})....",
    lambda _: bytes([0, int(minor), int(major), 0]), image))' vdso-cache/\[vdso]/*/vdso ${series%:*}
	repair unnamed-ticks --buildid-dir vdso-cache
	expect_json "$vdso | .status == \"${series#*:}\"" unnamed-ticks.json
done

# debuginfod, from a directory, and only when asked.
rm "$app"
install -D recorded "server/buildid/$id/executable"
export DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/downloads
expect_app missing header
[ ! -e downloads ] || fail "debuginfod was used without being asked for"
if ! pebs-fixup -n header --debuginfod 2>stderr && grep -q 'install libdebuginfod1' stderr; then
	skip "libdebuginfod is not installed"
fi
expect_found --debuginfod
