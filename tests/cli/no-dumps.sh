#!/bin/bash
# --no-dumps leaves no stack memory, whatever else it cannot do.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

cat >secret.c <<'EOF'
volatile char sink;
int main(void) {
	char password[64];
	for (int i = 0; i < 64; i++) ((volatile char *)password)[i] = "hunter2!"[i % 8];
	for (;;) sink = password[sink % 64];
}
EOF
cc -O1 -mno-red-zone -o secret secret.c
step_through --skip 2000 -o precise -o clock,none -o piped,container=pipe \
	-o threads,container=directory -- ./secret
for kind in task-32 guest other-arch only-samples; do
	edit precise $kind --edit $kind
done

# expect_clean NAME
expect_clean() {
	grep -rqa 'hunter2!hunter2!' "$1" || fail "$1 holds no secret to begin with"
	repair "$1" --no-dumps
	! grep -rqa 'hunter2!hunter2!' "$1.out" || fail "$1.out holds stack memory"
	expect_json '.samples == 400 and .kept_dump == 0' "$1.json"
	cmp <(perf script -G -F time -i "$1") <(perf script -G -F time -i "$1.out") ||
		fail "perf finds other samples in $1.out"
}

expect_clean precise
expect_json '.lost_dump == 0 and .whole == 100' precise.json
rm secret
for name in precise clock piped threads task-32 guest other-arch only-samples; do
	expect_clean $name
	expect_json '.lost_dump == 400 and any(.advice[]; .code == "lost_dump")' $name.json
done

# Without it, a dump that may still be of use stays, and that is said.
repair clock --resolve
expect_match 'still holds stack memory: --no-dumps' clock.summary

edit precise unknown --edit new-field
expect_exit 2 pebs-fixup --no-dumps unknown -o unknown.out
expect_match 'unknown: at offset .*may hold stack memory' stderr
[ ! -e unknown.out ] || fail "there is an output all the same"
