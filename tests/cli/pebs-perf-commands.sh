#!/bin/bash
# Whichever way perf is asked to record, pebs-perf repairs that, or says why not.
# shellcheck source=tests/cli/replacing.sh
. "${top_srcdir:?run this through make check}/tests/cli/replacing.sh"

use_perf

if perf record -q "${clock[@]}" --threads -o threads true 2>/dev/null; then
	for option in --switch-output --timestamp-filename; do
		expect_exit 0 pebs-perf record "${clock[@]}" --threads $option -o out$option ./phases
		expect_repaired out$option
	done
fi

mkfifo fifo
cat fifo >/dev/null &
pebs-perf record "${clock[@]}" -o fifo true 2>stderr || true
wait $!
expect_match 'warning: fifo is not repaired: it is a FIFO.* use -o -' stderr
for option in --output=/dev/null --dry-run; do
	pebs-perf record "${clock[@]}" $option true 2>stderr || true
	! grep pebs- stderr || fail "$option leaves nothing to speak of"
done

# The tools need hardware or privileges. This perf runs the `perf record` that $RECORDS has.
mkdir tools
cat >tools/perf <<END
#!/bin/bash
[ "\$1" != record ] || exec "$(command -v perf)" "\$@"
echo "\$*" >arguments
[ -z "\$RECORDS" ] || exec "$(command -v perf)" record -q ${clock[*]} -o "\$RECORDS" ./phases
END
chmod +x tools/perf

# tool OUTPUT ARGUMENT...
tool() {
	PATH=$PWD/tools:$PATH RECORDS=$1 expect_exit 0 pebs-perf "${@:2}"
	[ "$(<arguments)" = "${*:2}" ] || fail "perf was given: $(<arguments)"
}

while read -ra words; do
	tool "${words[@]}"
	expect_repaired "${words[0]}"
done <<'END'
perf.data mem record -g ./phases -o elsewhere
mem mem -t load rec -p -o mem --call-graph dwarf ./phases
latency mem record --ldlat 30 -U -t load -D -o latency ./phases
c2c c2c record -l 30 -u -o c2c ./phases
dashes c2c record -k -- -k mono -g -o dashes -- ./phases -o elsewhere
sched sched -v reco -o sched ./phases
lock lock record -o lock ./phases
kmem kmem --slab record -o kmem ./phases
kwork kwork -k irq record -o kwork ./phases
trace trace record -o trace ./phases
END

for command in 'kvm --host record' 'script record syscall-counts' 'stat record' 'timechart rec'; do
	read -ra words <<<"$command"
	tool '' "${words[@]}" ./phases
	expect_match "warning: perf ${words[0]} record is not repaired: ." stderr
done
tool '' mem record -o missing ./phases
expect_match 'warning: nothing is repaired: .* in missing' stderr

for command in 'mem report -i record' 'mem -i record report' 'script -i rec' 'stat make record' \
	'trace -s -- record' 'sched replay' rec; do
	read -ra words <<<"$command"
	tool '' "${words[@]}"
	[ ! -s stderr ] || fail "perf $command records nothing: $(cat stderr)"
done
