# shellcheck shell=bash
# Sourced by the other scripts: where the tree is, how it is built, and which perf works.
set -euo pipefail

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
jobs=$(nproc)

# Automake refuses a second build directory once the source tree itself is configured.
if [ -z "${BUILD_DIR:-}" ] && [ -e "$top/config.status" ]; then
	build=$top
else
	build=$(realpath -m "${BUILD_DIR:-$top/build}")
fi

say() {
	printf '==> %s\n' "$*" >&2
}

die() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 2
}

# Prints the comment that opens the running script.
print_usage() {
	sed -n '2,/^\([^#]\|# shellcheck\)/{/^# shellcheck/d; s/^# \?//p}' "$0"
}

# quietly COMMAND...: shows its output only if it fails.
quietly() {
	local output status=0
	output=$("$@" 2>&1) || status=$?
	[ "$status" = 0 ] || printf '%s\n' "$output" | tail -n 60 >&2
	return "$status"
}

# configure_build [CONFIGURE-ARGUMENT]...
# shellcheck disable=SC2120
configure_build() {
	say "configuring in $build"
	[ -e "$top/configure" ] || quietly autoreconf --install "$top"
	mkdir -p "$build"
	# Objects do not depend on the flags that they were compiled with.
	[ ! -e "$build/Makefile" ] || quietly make -C "$build" clean
	# By a relative path, as make cannot handle a source path with a space in it.
	(cd "$build" && quietly "$(realpath --relative-to=. "$top")/configure" "$@")
}

ensure_configured() {
	[ -e "$build/Makefile" ] || configure_build
}

# build_targets TARGET...
build_targets() {
	say "building $*"
	quietly make -C "$build" -j "$jobs" "$@"
}

# Ubuntu's /usr/bin/perf only runs the build made for the running kernel, which a container or a
# cloud image often lacks. Any other reads recordings as well, so the newest is put on PATH.
use_working_perf() {
	local newest
	! perf version >/dev/null 2>&1 || return 0
	newest=$(compgen -G '/usr/lib/linux-tools*/perf' | sort -V | tail -n 1) || return 0
	mkdir -p "$build/tools"
	ln -sf "$newest" "$build/tools/perf"
	PATH=$build/tools:$PATH
}
