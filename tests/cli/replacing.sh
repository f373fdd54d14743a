# shellcheck shell=bash
# Sourced, in place of lib.sh, by the tests of what replaces a recording, and of pebs-perf.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

# use_file_system: from now on, file_system.c is preloaded.
use_file_system() {
	cc -D_GNU_SOURCE -O2 -shared -fPIC -o file_system.so "$top_srcdir/tests/cli/file_system.c"
	export LD_PRELOAD=$PWD/file_system.so
	export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}verify_asan_link_order=0
}

# await FILE: until the last background job has made it.
await() {
	until [ -e "$1" ]; do
		kill -0 $! 2>/dev/null || [ -e "$1" ] || fail "the job ended without making $1"
		sleep 0.02
	done
}

# hold COMMAND...: runs it in the background, until its repair lacks only its name.
hold() {
	mkfifo hold
	"$@" 2>held.stderr &
	held_job=$!
	await held
}

# release CODE: lets that command go on, and expects its exit code.
release() {
	local status=0
	: >held
	rm held
	wait "$held_job" || status=$?
	[ $status = "$1" ] || fail "the held run exited $status, not $1: $(cat held.stderr)"
}

# expect_files DIRECTORY NAME...: and no other, not even a hidden one.
expect_files() {
	diff <(ls -A "$1") <(printf '%s\n' "${@:2}" | sort) || fail "$1 has other files"
}

# use_perf: sets $clock to options that record here. A software clock has no skid, so --resolve
# makes the changes.
use_perf() {
	build phases phases.c
	clock=(-N --no-bpf-event -e cpu-clock:u -F 997 --call-graph "dwarf,4096")
	perf record -q "${clock[@]}" -o probe true 2>stderr || skip "perf cannot record here: $(cat stderr)"
	export PEBS_FIXUP_OPTIONS="--resolve --json 'the report'"
}

# expect_repaired RECORDING: by the last repair.
expect_repaired() {
	expect_json '.resolved > 10' 'the report'
	rm 'the report'
	pebs-fixup -q "$1" -n --resolve --json again
	expect_json '.samples > 10 and .resolved == 0' again
	perf script -i "$1" --no-inline -F ip,sym >shown
	expect_match ' main$' shown
}
