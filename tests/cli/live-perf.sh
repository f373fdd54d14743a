#!/bin/bash
# What this machine's perf records, in each container, can be rewritten into something that it reads.
# A software clock has no skid, so --resolve makes the changes.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?}/tests/cli/lib.sh"
# shellcheck source=tests/recordings/lib.sh
. "$top_srcdir/tests/recordings/lib.sh"
need perf cc
[ "$(uname -m)" = x86_64 ] || skip "only x86-64 stacks are resolved"

cat >spin.c <<'EOF'
#include <time.h>
#include <unistd.h>
volatile long counter;
__attribute__((noinline)) void spin(void) { for (int i = 0; i < 1000000; i++) counter++; }
int main(int argc, char **argv) {
	int perf = getppid(); /* with an argument, go on until it has died */
	while (clock() < CLOCKS_PER_SEC * (argc > 1 ? 20 : 0.1) && getppid() == perf) spin();
}
EOF
cc -O1 -o spin spin.c
recorder=(perf record -q -N -B --no-bpf-event -e cpu-clock:u -F 997 --call-graph "dwarf,2048")
record() {
	"${recorder[@]}" "$@"
}
record -o plain ./spin 2>stderr || skip "perf cannot record here: $(cat stderr)"

fixup plain -o out
cmp plain out

# resolves INPUT
resolves() {
	fixup --resolve "$1" -o "./$1.out"
	perf script --no-inline -F ip,sym -i "./$1.out" >shown
	expect_json ".resolved > 10 and $(grep -cw main shown) > .resolved / 2" report
}

resolves plain
record -o - ./spin | resolves -

left_out=
for option in --compression-level --threads; do
	if record "$option" -o "with$option" ./spin 2>stderr; then
		resolves "with$option"
	elif [[ $(perf record -h 2>&1) == *"$option"* ]]; then
		fail "perf record $option has failed: $(cat stderr)"
	else
		left_out+=" $option"
	fi
done

: >killed
"${recorder[@]}" -m 16 -o killed ./spin on-and-on &
while kill -0 $! && [ "$(stat -c %s killed)" -lt 200000 ]; do
	sleep 0.05
done
kill -KILL $!
wait $! 2>/dev/null || true
resolves killed
expect_json 'any(.advice[]; .code == "rescued")' report
[ -z "$left_out" ] || skip "the checks that could run passed; this perf lacks$left_out"
