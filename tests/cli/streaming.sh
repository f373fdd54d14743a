#!/bin/bash
# The output is the same for any number of jobs, and a pipe is held back only so far.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?}/tests/cli/lib.sh"
# shellcheck source=tests/recordings/lib.sh
. "$top_srcdir/tests/recordings/lib.sh"

simulate 300 pebs,container=pipe,cpus=4,dump=2048 ibs,ibs,container=pipe,cpus=4,dump=2048 \
	file,long,zstd=81,dump=2048 wide,container=pipe,cpus=4,dump=65000

# The IBS stream and the file are long enough for a second training set.
edit --repeat 20 pebs pebs.long
edit --repeat 30 ibs ibs.long
edit --repeat 10 file file.long
for jobs in 1 5; do
	{
		stream pebs.long | fixup -j$jobs -z - -o - | cksum
		cat report
		stream ibs.long | fixup -j$jobs - -o - | cksum
		cat report
		fixup -f -j$jobs pebs.long -o out && cksum out
		fixup -f -j$jobs file.long -o out && cksum out
		fixup -f -j$jobs --resolve file -o out && cksum out
		cat report
	} >jobs-$jobs
done
diff jobs-1 jobs-5

# All but the last rounds come out while the pipe is still open.
mkfifo fifo
pebs-fixup -q fifo -o - >live &
exec 3>fifo
head -c 12000000 pebs.long >&3
for _ in $(seq 600); do
	[ "$(stat -c %s live)" -lt 10000000 ] || break
	sleep 0.1
done
[ "$(stat -c %s live)" -ge 10000000 ] || fail "only $(stat -c %s live) bytes came out"
tail -c +12000001 pebs.long >&3
exec 3>&-
wait $!

# Without rounds, and out of time order, no mapping is ever certain.
edit --edit no-rounds wide wide.bare
edit --edit no-rounds --edit only-samples wide wide.samples
{
	cat wide.bare
	for _ in $(seq 14); do tail -c +17 wide.samples; done
} | fixup -n -
expect_json '.reasons.hold_back_limit > 0 and .reasons.hold_back_limit < .samples / 2' report
