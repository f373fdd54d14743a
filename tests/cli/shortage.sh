#!/bin/bash
# When the machine fails a run, its output is the usual one, or there is none and it exits 2.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

[ "${SANITIZERS:-no}" = no ] || skip "a sanitizer has its own malloc, and handles SIGBUS itself"
need objcopy
build calls calls.c -g
step_through --samples 150 -o ibs,ibs,dump=1024 -o stream,container=pipe \
	-o parts,ibs,dump=1024,container=directory -- ./calls
cc -O2 -shared -fPIC -o failing.so "$top_srcdir/tests/cli/failing_malloc.c"
failing=(env LD_PRELOAD="$PWD/failing.so")
shopt -s nullglob

# choose ARGUMENT...: the run to try, which may write ./report. Sets $total to its allocations.
choose() {
	run=(pebs-fixup -q -o out "$@")
	rm -rf usual usual.report
	"${failing[@]}" "${run[@]}"
	mv out usual
	mv report usual.report
	total=$(<allocations)
	refusals=0
}

# try WHAT PREFIX...: sets $status.
try() {
	status=0
	"${@:2}" "${run[@]}" 2>stderr || status=$?
	case $status in
	0) [[ -e out && -e report ]] || fail "$1: nothing was written" ;;
	2) refusals=$((refusals + 1)) ;;
	*) fail "$1: exit $status: $(cat stderr)" ;;
	esac
	[ ! -e out ] || diff -rq out usual || fail "$1: another output"
	[ ! -e report ] || cmp -s report usual.report || fail "$1: another report"
	[ "$status" = 0 ] || [ ! -e out ] || expect_match 'is whole and was kept' stderr

	local hidden=(.pebs-fixup-*)
	[ ${#hidden[@]} = 0 ] || fail "$1: ${hidden[*]} is left"
	[[ ! -e out && ! -e report ]] || rm -rf out report
}

try_without_memory() {
	try "$@"
	[[ $status = 0 || $(<stderr) = *'out of memory'* ]] || fail "$1: $(cat stderr)"
}

# Limits on the address space, from where the program loads to where it succeeds.
choose -j 1 parts --complete --flamegraph report
limit=$((4 << 20))
until prlimit --as=$limit pebs-fixup --version &>/dev/null; do
	limit=$((limit + limit / 16))
done 2>/dev/null
for ((status = 2, limit += limit / 80; status != 0; limit += limit / 80)); do
	try_without_memory "$limit bytes" prlimit --as=$limit
done
[ "$refusals" -gt 10 ] || fail "only $refusals runs lacked address space"

# A compressed section that there is no room to unpack is not taken for a missing one.
build packed calls.c -g -fno-asynchronous-unwind-tables
step_through --samples 50 -o of-packed -- ./packed
mv packed unpacked
for section in .debug_frame .debug_line; do
	objcopy --dump-section $section=padded unpacked
	truncate -s 64M padded
	objcopy --update-section $section=padded unpacked packed
	# Without .debug_frame, the source lines are the first to need the file.
	[ $section = .debug_frame ] || objcopy --remove-section .debug_frame packed
	objcopy --compress-debug-sections packed
	choose -j 1 of-packed --pprof report
	try_without_memory "a large $section" prlimit --as=$((64 << 20))
	[ "$status" = 2 ] || fail "a large $section was unpacked in too little memory"
done

# libdw, which reads the source lines last, may exit, abort or crash.
choose -j 1 ibs --pprof report
for ((n = total / 2; n <= total; n += 1 + total / 80)); do
	try_without_memory "allocation $n of $total" "${failing[@]}" FAIL_ALLOCATION=$n
done
[ "$refusals" -gt 20 ] || fail "only $refusals runs with source lines noticed a failed allocation"

choose -j 1 ibs --folded-after report
for ((n = 1; n <= total; n += 1 + total / ${PEBS_FIXUP_ALLOCATIONS:-200})); do
	try_without_memory "allocation $n of $total" "${failing[@]}" FAIL_ALLOCATION=$n
done
[ "$refusals" -gt 100 ] || fail "only $refusals runs noticed a failed allocation"

# A shortage that lasts ends the run at once: no cache is rebuilt, and no sample is begun.
for ((n = 1; n <= total / 2; n += 1 + total / 60)); do
	rm -f allocations
	try_without_memory "allocations from $n on" "${failing[@]}" FAIL_ALLOCATION=$n FAIL_FROM_SIZE=1024
	[[ $status = 2 && $(<allocations) -lt 1000 ]] ||
		fail "exit $status, and $(<allocations) allocations after number $n failed"
done

# The next input starts afresh.
cp ibs second
expect_exit 2 "${failing[@]}" FAIL_ALLOCATION=$((total / 4)) \
	pebs-fixup -j 1 ibs second --output-dir batch --json lines
jq -s . lines >report
expect_json 'map(.error.code) == ["no_memory", null]' report
cmp batch/second usual
rm report

refusals=0
for limit in {5..12}; do
	try "$limit descriptors" prlimit --nofile="$limit"
done
[ "$refusals" -gt 0 ] || fail "no run lacked descriptors"

# A binary that is cut or overwritten while a pipe is being repaired.
mkfifo slow
cp calls original
for change in 'truncate -s 0 calls' 'cp /bin/sh calls'; do
	cp original calls
	pebs-fixup -j 1 - -o out --json report <slow 2>stderr &
	exec 3>slow
	for ((size = 1; size < 100; size++)); do
		! grep -qs /calls "/proc/$!/maps" || break
		[ $size != 1 ] || edit stream long --repeat 60
		dd if=long bs=1M skip=$((size - 1)) count=1 status=none >&3
	done
	$change
	tail -c +$(((size - 1) * 1048576 + 1)) long >&3 || true
	exec 3>&-
	status=0
	wait $! || status=$?
	[[ $status = 2 && ! -e out ]] || fail "after '$change' it exited $status: $(cat stderr)"
	expect_json '.error | (.path | endswith("/calls")) and (.message | test("changed"))' report
done
