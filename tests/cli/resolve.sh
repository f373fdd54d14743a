#!/bin/bash
# --resolve turns dumps into callchains in which perf finds the same functions.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?}/tests/cli/lib.sh"
# shellcheck source=tests/recordings/lib.sh
. "$top_srcdir/tests/recordings/lib.sh"

need perf
simulate 200 file,kernel,events=mixed

functions() {
	perf script --no-inline -F time,ip,sym -i "$1" |
		awk '$1 ~ /:$/ { print; next } NF && $2 != "[unknown]" { print $2 }'
}

fixup file -o repaired
fixup --resolve file -o resolved
expect_json '.repaired > 0 and .resolved > 180 and .kept_dump == 0' report
[ $(($(stat -c %s resolved) * 20)) -lt "$(stat -c %s file)" ] || fail "it did not shrink 20 times"
# A kernel sample may be in an epilogue, from which only a chain leads perf on.
diff <(functions repaired) <(functions resolved) >changes || true
if grep '^<' changes || [ "$(grep -c '^[0-9]' changes)" -gt 10 ]; then
	fail "resolving changed the functions"
fi
fixup --resolve repaired -o late
cmp late resolved
fixup --resolve resolved -o again
expect_json '.reasons.already_resolved > 0 and .repaired == 0 and (.reasons.no_stack // 0) < 10' report
cmp again resolved

# Only with the binaries can a dump go.
mv program elsewhere
fixup --resolve file -o kept
expect_json '.kept_dump > 180' report
mv elsewhere program
fixup -f --resolve kept -o late
diff <(functions late) <(functions resolved) ||
	fail "a first run without the program changed the outcome"

# This call is its function's last instruction, so it returns to the start of another.
cat >last.c <<'EOF'
#include <stdlib.h>
volatile long counter;
__attribute__((noinline, noreturn)) void spin(void) { for (;;) if (++counter < 0) exit(0); }
__attribute__((noinline)) void ends_in_call(void) { counter++; spin(); }
__attribute__((noinline)) void bystander(void) { counter--; }
int main(void) { bystander(); ends_in_call(); }
EOF
cc -O1 -fno-toplevel-reorder -o program last.c 2>/dev/null
simulate 30 last
fixup -f --resolve last -o resolved
functions resolved >found
expect_match '^ends_in_call$' found
! grep -q bystander found || fail "a call was charged to the function after it"

# CFI that only the program headers lead to, or that is compressed in the old way.
expect_resolved_to_main() {
	fixup -f --resolve last -o resolved
	expect_json '.kept_dump == 0' report
	perf script -i resolved -F ip | awk -v RS= 'NF >= 5 { deep++ } END { exit deep < 20 }' ||
		fail "the callers of $1 were lost"
}
dd if=/dev/zero of=program bs=1 seek=40 count=8 conv=notrunc status=none
dd if=/dev/zero of=program bs=1 seek=60 count=4 conv=notrunc status=none
expect_resolved_to_main "a program without section headers"
for name in {1..50}; do echo "void padding$name(void) {}"; done >>last.c
cc -O1 -g -fno-asynchronous-unwind-tables -o program last.c
objcopy --compress-debug-sections=zlib-gnu program
readelf -S program | grep -q zdebug_frame || fail "objcopy made no .zdebug_frame"
LD_BIND_NOW=1 skidsim --gap 4 --skip 2000 --samples 30 -o last -- ./program
expect_resolved_to_main .zdebug_frame

# Without any, the instructions give the frames. bare-code.sh has one that they do not give.
cc -O1 -fno-asynchronous-unwind-tables -o program last.c
LD_BIND_NOW=1 skidsim --gap 4 --skip 2000 --samples 30 -o last -- ./program
expect_resolved_to_main "a program without CFI"
