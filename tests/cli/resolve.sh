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
diff <(functions repaired) <(functions resolved) || fail "resolving changed the functions"
fixup --resolve repaired -o late
cmp late resolved
fixup --resolve resolved -o again
expect_json '.precise == (.reasons.no_stack // 0) and .precise < 10' report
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
