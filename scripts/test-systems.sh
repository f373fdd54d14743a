#!/bin/bash
# Usage: scripts/test-systems.sh [--readers] [SUITE]...
# Builds the tree and runs its tests in a fresh root of each Debian suite: trixie and unstable.
# With --readers, only unpacks their perf, samply and hotspot, and tests this build with those.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

perf_tests=(reader-perf live-perf pebs-perf{,-commands,-originals,-process} shares
	whole-files whole-runtimes live-binaries skipped-callers selftest)

test_in_root() {
	local sources
	sources=$(mktemp)
	git -C "$top" ls-files -z --cached --others --exclude-standard |
		tar -C "$top" --null --files-from - --transform 's,^,src/,S' -cf "$sources"
	chmod a+r "$sources"
	# shellcheck disable=SC2016 # mmdebstrap gives the root as $1.
	"$top/scripts/make-root.sh" "$1" /dev/null --variant=apt --customize-hook="tar-in $sources /" \
		--customize-hook='chroot "$1" env -u BUILD_DIR -u TMPDIR -u PEBS_FIXUP_RECORDINGS CI=1 /src/scripts/test.sh --all --enable-werror' ||
		failed+=("$1")
	rm "$sources"
}

# add_shim ROOT PROGRAM: runs it with the root's own libraries.
add_shim() {
	local libraries=$1/usr/lib/x86_64-linux-gnu
	printf '#!/bin/bash\nexec %q --library-path %q %q "$@"\n' "$libraries/ld-linux-x86-64.so.2" \
		"$libraries:$libraries/libproxy" "$1/$2" >"$1/shims/${2##*/}"
	chmod +x "$1/shims/${2##*/}"
}

test_readers() {
	local root=$build/roots/$1 packages=linux-perf programs=(usr/bin/perf) tests=("${perf_tests[@]}")
	local program
	# Debian 13 has neither.
	if [ "$1" != trixie ]; then
		packages+=,samply,hotspot
		programs+=(usr/bin/samply usr/libexec/hotspot-perfparser)
		tests+=(reader-samply reader-hotspot)
	fi
	if [ ! -d "$root/shims" ]; then
		say "unpacking $packages of $1"
		rm -rf "$root"
		mkdir -p "$build/roots"
		quietly "$top/scripts/make-root.sh" "$1" "$root" --variant=extract --include="$packages" ||
			die "cannot unpack $1"
		mkdir "$root/shims"
	fi
	for program in "${programs[@]}"; do
		add_shim "$root" "$program"
	done
	say "testing with $("$root/shims/perf" version)"
	PATH=$root/shims:$PATH TESTS=$(printf 'tests/cli/%s.sh ' "${tests[@]}") "$top/scripts/test.sh" ||
		failed+=("$1")
}

run=test_in_root
case ${1:-} in
--readers)
	run=test_readers
	shift
	;;
-*) die "$(print_usage)" ;;
esac
[ $# != 0 ] || set -- trixie unstable
"$top/scripts/install-packages.sh" systems
failed=()
for suite; do
	"$run" "$suite"
done
[ ${#failed[@]} = 0 ] || die "tests failed in ${failed[*]}"
