#!/bin/bash
# When the machine fails a run, its output is the usual one, or there is none and it exits 2.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

[ "${SANITIZERS:-no}" = no ] || skip "a sanitizer has its own malloc, and handles SIGBUS itself"
build calls calls.c
step_through --samples 150 -o ibs,ibs,dump=1024 -o stream,container=pipe -- ./calls
cc -O2 -shared -fPIC -o failing.so "$top_srcdir/tests/cli/failing_malloc.c"
run=(pebs-fixup -q -j 1 ibs -o out --folded-after folded)
"${run[@]}"
mv out usual
mv folded usual.folded
refusals=0

# try WHAT PREFIX...
try() {
	local status=0
	"${@:2}" "${run[@]}" 2>stderr || status=$?
	case $status in
	0) [[ -e out && -e folded ]] || fail "$1: nothing was written" ;;
	2) refusals=$((refusals + 1)) ;;
	*) fail "$1: exit $status: $(cat stderr)" ;;
	esac
	[ ! -e out ] || cmp -s out usual || fail "$1: another output"
	[ ! -e folded ] || cmp -s folded usual.folded || fail "$1: another report"
	[ "$status" = 0 ] || [ ! -e out ] || expect_match 'is whole and was kept' stderr
	rm -f out folded
}

LD_PRELOAD=$PWD/failing.so "${run[@]}" 2>count
rm out folded
total=$(<count)
for ((n = 1; n <= total; n += 1 + total / ${PEBS_FIXUP_ALLOCATIONS:-200})); do
	try "allocation $n of $total" env FAIL_ALLOCATION=$n LD_PRELOAD="$PWD/failing.so"
done
[ "$refusals" -gt 100 ] || fail "only $refusals runs noticed a failed allocation"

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
		[ $size != 1 ] || "$python" -B "$top_srcdir/tests/recordings/edit.py" stream long --repeat 60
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
