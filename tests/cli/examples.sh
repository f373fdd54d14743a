#!/bin/bash
# Runs the examples of the README and the manual, and each change of perf's options that is advised.
# The simulator stands in for perf record, once the real one has accepted the options.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

REAL_PERF=$(command -v perf)
export REAL_PERF
mkdir simulated
cat >simulated/perf <<'END'
#!/bin/bash
[ "$1" = record ] || exec "$REAL_PERF" "$@" --stdio --no-children -g folded,0,caller,count
[ "$2" != -h ] || exec "$REAL_PERF" "$@"
"$REAL_PERF" record --dry-run "${@:2}" || exit
output=perf.data regime=${REGIME:-intel-c} more=
while [ $# -gt 1 ]; do
	case $1 in
	-o) output=$2 ;;
	-e) regime=none ;;
	-d) more+=,address ;;
	dwarf,*) more+=,dump=${1#*,} ;;
	esac
	shift
done
[ "$output" != - ] || output=stream more+=,container=pipe
env -i LD_BIND_NOW=1 "$top_builddir/skidsim" --gap 4 --skip 500 --samples 400 \
	-o "$output,$regime$more" -- "$1"
[ "$output" != stream ] || cat stream
END
chmod +x simulated/perf
PATH=$PWD/simulated:$PATH
build program calls.c

# perf's report, on stdout, has every sample under main.
expect_whole_report() {
	[ "$(awk '/^[0-9]+ _start;.*;main/ { n += $1 } END { print n }' stdout)" = 400 ] ||
		fail "the report has $(cat stdout)"
}

# run COMMANDS: as a user would paste them.
run() {
	expect_exit 0 bash -e -o pipefail -c "$1"
}

readme=$top_srcdir/README.md
run "$(sed -n '/^pebs-perf record/,/^perf report/p' "$readme")"
expect_whole_report
mv perf.data.orig perf.data
run "$(grep -Eo 'pebs-fixup --auto perf.data -o [a-z.]+' "$readme")"
mkdir runs
cp perf.data runs/one.data
run "$(sed -n '/^## Other uses/,/^## Limits/p' "$readme" | grep -E '^(pebs-fixup|perf) ')"
expect_whole_report
expect_match '<svg' graph.svg
gzip -t profile.pb.gz
[ "$(stat -c %s fixed/runs/one.data)" -lt $(($(stat -c %s perf.data) / 10)) ] ||
	fail "it did not shrink"

# manual_example NUMBER
manual_example() {
	sed -n '/^.SH EXAMPLES/,/^.SH SEE/p' "$top_srcdir/man/pebs-fixup.1" |
		awk -v wanted="$1" '/^\.fi/ { code = 0 } code && n == wanted; /^\.nf/ { code = 1; n++ }' |
		sed 's/\\-/-/g'
}

[ -z "$(manual_example 6)" ] || fail "the manual has an example that is not run"
rm -r fixed fixed.data runs
for number in 1 2; do
	run "$(manual_example $number)"
	expect_whole_report
done
rm fixed.data
mkdir -p "rootfs$PWD" runs/one
mv program "rootfs$PWD"
run "$(manual_example 3)"
expect_match 'repaired +[1-9]' stderr
mv "rootfs$PWD/program" .
cp perf.data runs/one
run "$(manual_example 4)"
[ -s fixed/runs/one/perf.data ] || fail "the batch wrote $(find fixed -type f)"
selector=$(pebs-fixup -n -v perf.data 2>&1 | grep -Eo '[0-9]+@[0-9.]+' | sed -n 1p)
run "$(manual_example 5 | sed -E "s/[0-9]+@[0-9.]+/$selector/")"
expect_match '^Verdict: +repaired' stdout

# follow CODE REGEX [OPTION]...: the advice is given, and goes once its options are added to those.
follow() {
	local advised
	perf record "${@:3}" ./program
	repair perf.data
	advised=$(jq -r ".advice[] | select(.code == \"$1\").message" perf.data.json | grep -Eo -- "$2") ||
		fail "no $1 advice: $(cat perf.data.summary)"
	# shellcheck disable=SC2086 # They are words.
	perf record "${@:3}" $advised ./program
	repair perf.data
	expect_json "all(.advice[]; .code != \"$1\")" perf.data.json
}

REGIME=ibs follow no_data_addresses ' -d ' --call-graph dwarf
REGIME=ibs follow broken_samples '-e cycles' --call-graph dwarf
follow dump_too_small '--call-graph dwarf,[0-9]+' --call-graph dwarf,128
