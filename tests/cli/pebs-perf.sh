#!/bin/bash
# pebs-perf in the place of perf.
# shellcheck source=tests/cli/replacing.sh
. "${top_srcdir:?run this through make check}/tests/cli/replacing.sh"

use_perf
export TMPDIR=$PWD/spool
mkdir spool

expect_exit 0 pebs-perf version
perf version | cmp - stdout
expect_exit 129 pebs-perf record -g --no-such-option true
[ ! -e perf.data ] || fail "a refused command wrote a recording"
! pebs-perf record "${clock[@]}" -o unstarted ./no-such-program 2>stderr || fail "nothing failed"
! grep pebs- stderr || fail "a recording that never began was repaired"

# The workload's own options are not perf's, and its status is returned.
expect_exit 7 pebs-perf record "${clock[@]}" ./phases 7 -o elsewhere
expect_repaired perf.data
cp perf.data.orig first
expect_exit 0 pebs-perf record "${clock[@]}" ./phases
cmp first perf.data.old.orig
expect_exit 0 pebs-perf --no-pager --buildid-dir cache record "${clock[@]}" -qobundled -- ./phases
expect_repaired bundled
[ ! -s stderr ] || fail "-q printed $(cat stderr)"
for option in -z --threads; do
	! perf record -q "${clock[@]}" $option -o probe$option true 2>/dev/null ||
		{ pebs-perf record "${clock[@]}" $option --outp=out$option ./phases && expect_repaired out$option; }
done
expect_exit 0 pebs-perf record "${clock[@]}" --timestamp-filename -o dated ./phases
expect_repaired dated.????????????????

pebs-perf record "${clock[@]}" -o - ./phases >stream
expect_repaired stream
pebs-perf record "${clock[@]}" ./phases | cat >stream
expect_repaired stream
[ -z "$(ls spool)" ] || fail "a copy of the stream was left"

# Under perf's own name, and with the command lines of cargo flamegraph.
mkdir alias
ln -s "$top_builddir/pebs-perf" alias/perf
PATH=$PWD/alias:$PATH expect_exit 0 perf --help
PATH=$PWD/alias:$PATH expect_exit 0 perf record -F 997 --call-graph dwarf,16384 -g -o perf.data ./phases
PATH=$PWD/alias:$PATH expect_exit 0 perf script --force </dev/null
expect_match ' main' stdout
expect_repaired perf.data

# Ctrl-C goes to the whole job, and kill to pebs-perf alone. Either way it ends as perf does.
# interrupt GROUP-SIGN OUTPUT
interrupt() {
	local status=0
	rm -f started
	set -m
	pebs-perf record "${clock[@]}" -o "$2" -- \
		sh -c './phases; touch started; exec sleep 100' >stream &
	set +m
	while kill -0 $! && [ ! -e started ]; do sleep 0.05; done
	kill -INT -- "$1$!"
	wait $! || status=$?
	[[ $status = 130 || $status = 143 ]] || fail "an interrupted run exited $status"
}
interrupt - interrupted
expect_repaired interrupted
interrupt '' killed
expect_repaired killed
interrupt - -
expect_repaired stream

# A repair that fails costs nothing.
PEBS_FIXUP_OPTIONS=--no-such-option expect_exit 3 pebs-perf record "${clock[@]}" -o kept ./phases 3
expect_match 'warning: the repair failed.* intact, in kept' stderr
PEBS_FIXUP_OPTIONS=--no-such-option expect_exit 0 pebs-perf record "${clock[@]}" -o - ./phases
expect_match "warning: the repair failed.* intact, in $TMPDIR/perf.data" stderr
for name in kept spool/*; do
	pebs-fixup -q -n --resolve "$name" --json again
	expect_json '.resolved > 10 and all(.advice[]; .code != "rescued")' again
done
PEBS_FIXUP_OPTIONS="\$(touch run)" expect_exit 127 pebs-perf record "${clock[@]}" true
[ ! -e run ] || fail "the options were run as a command"

# The simulator stands in for an AMD processor.
unset PEBS_FIXUP_OPTIONS
mkdir -p simulated amd/bus/event_source/devices/ibs_op
cat >simulated/perf <<END
#!/bin/bash
[[ \$1 = record && \$2 != -h ]] || exec "$(command -v perf)" "\$@"
echo "\$*" >arguments
exec env -i LD_BIND_NOW=1 "$top_builddir/skidsim" --gap 4 --skip 500 --samples 50 -o perf.data,ibs-new -- ./calls
END
chmod +x simulated/perf
build calls calls.c
PATH=$PWD/simulated:$PATH

# expect_added WORDS SYSFS OPTION...
expect_added() {
	SYSFS_PATH=$2 expect_exit 0 pebs-perf record "${@:3}" ./calls
	[ "$(<arguments)" = "record $1${*:3} ./calls" ] || fail "perf was given: $(<arguments)"
}
expect_added '' intel --call-graph dwarf
expect_added '' amd -g
expect_added '' amd --call-graph dwarf -e cycles:u,page-faults
expect_added '-d ' amd --call-graph dwarf -e cycles:upp
expect_added '-d ' amd --call-graph=dwarf -e ibs_op//
printf '[call-graph]\nrecord-mode = dwarf\n' >.perfconfig
expect_added '-d ' amd -g
expect_added '' amd -g --call-graph fp
printf '[record]\ncall-graph = fp\n' >>.perfconfig
expect_added '' amd -g
printf '[record]\ncall-graph = dwarf\n' >.perfconfig
expect_added '-d ' amd -g
rm .perfconfig
expect_added '-d ' amd --call-graph dwarf
expect_match 'perf.data \(replaced' stderr
expect_match 'repaired +[1-9]' stderr
