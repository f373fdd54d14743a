#!/bin/bash
# pprof's own tools agree with perf, by function, by line and by instruction.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

need go objcopy

# The library is much like the program, so that their own addresses overlap.
cat >library.c <<'END'
volatile long sink;
void in_library(void)
{
	for (int i = 0; i < 900000; i++)
		sink += i;
}
END
cat >program.c <<'END'
void in_library(void);
static volatile long sink;
__attribute__((noinline)) static void in_program(void)
{
	for (int i = 0; i < 100000; i++) sink += i;
}
int main(void)
{
	for (int i = 0; i < 500; i++) {
		in_program();
		in_library();
	}
}
END
cc -O2 -g -shared -fPIC -o library.so library.c
cc -O2 -g -o program program.c "$PWD/library.so"
perf record -q -N -e cpu-clock:u --call-graph dwarf -o real ./program 2>stderr || skip "perf cannot record: $(<stderr)"
pebs-fixup -q real --pprof profile.pb.gz
perf_shares real --no-children >in-perf

# expect_share FUNCTION PPROF-ARGUMENT...: every one of its views gives the function perf's share.
expect_share() {
	local wanted view
	wanted=$(awk -v name="$1" '$3 == name { print $1 + 0 }' in-perf)
	for view in -top "-list=$1" "-disasm=$1"; do
		# Go's pprof disassembles only what has kept its own addresses.
		[ "$view" != -disasm=in_library ] || continue
		go tool pprof "$view" "${@:2}" >shown 2>stderr || fail "pprof $view: $(<stderr)"
		awk -v name="$1" '$6 == name { print $2 + 0 } /\(flat, cum\)/ { print $(NF - 2) + 0 }' shown >share
		satisfies ". - $wanted | fabs <= 0.1" share || fail "perf gives $1 $wanted%, and pprof $view: $(<shown)"
	done
}

expect_share in_program profile.pb.gz
expect_share in_library profile.pb.gz

go tool pprof -raw profile.pb.gz >raw
expect_match '^PeriodType: cpu-clock:u nanoseconds' raw
expect_match '^Period: 250000' raw
expect_match '^Duration: [1-9]' raw
started=$(date -d "$(sed -nE 's/^Time: ([^+]*[+-][0-9]{4}).*/\1/p' raw)" +%s)
(($(stat -c %Y real) - started < 60 && started <= $(stat -c %Y real))) || fail "the time is not the recording's: $(grep Time raw)"
expect_match '^cpu-clock:u/nanoseconds\[dflt\] cpu-clock:u_samples/count' raw
pebs-fixup -q real --pprof plain.pb.gz --plain-names
go tool pprof -raw plain.pb.gz >raw
expect_match '^cpu-clock_u/nanoseconds\[dflt\] cpu-clock_u_samples/count' raw

# A profile that was made beside a stripped program, or none, gets its names from the whole one.
mkdir whole
cp program whole
objcopy --strip-all program
pebs-fixup -q real --pprof stripped.pb.gz
rm program
pebs-fixup -q real --pprof missing.pb.gz
for name in stripped missing; do
	! gzip -d <$name.pb.gz | grep -a in_program || fail "the $name program has its names"
	expect_share in_program whole/program $name.pb.gz
done
finish
