#!/bin/bash
# Address spaces that change while they are sampled, in buffers that are out of time order.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

plugin=$fixtures/cases/plugin.c
build first lifecycle.c "$plugin" -pthread -ldl -fno-PIE -no-pie
build second lifecycle.c "$plugin" -pthread -ldl -fno-PIE -no-pie -O0 -DCELLS=50
build first.so plugin.c -shared -fPIC
# perf keeps the rules that it has cached for an address, so the two libraries' code must not meet.
build second.so plugin.c -shared -fPIC -O0 -DCELLS=50 -falign-functions=512

# try NAME ARGUMENT...: sampled by timer, so the goal leaves room for chance. Addresses are not
# random, since after an exec perf still takes libc to start where it did before.
try() {
	setarch -R skidsim --samples 300 --moved 30 -o "$1,cpus=3" -- ./first "$@"
	repair "$1"
	if [[ $1 = exec || $1 = dlopen ]] && perf_uses_libdw; then
		repair "$1" --resolve
	fi
	expect_score "$1" '.before.right < 85 and .after.right >= 98 and .after.harmed <= 0.5'
	# The C runtime's constructors, which each exec and dlopen runs, have no CFI.
	expect_json '.unchecked == (.reasons.no_cfi // 0) and .unchecked < 5' "$1.json"
}

# expect_repairs_in NAME FIELD COUNT: samples were repaired in at least so many pids or tids.
expect_repairs_in() {
	jq -s "map(select(.verdict == \"repaired\").$2) | unique | length" "$1.log" >"$1.count"
	expect_json ". >= $3" "$1.count"
}

try threads
expect_repairs_in threads tid 3
try fork
expect_repairs_in fork pid 2
try exec ./second
expect_json '[.objects[] | select(.samples > 0).path | select(test("/(first|second)$"))]
	| length == 2' exec.json
try dlopen ./first.so ./second.so
expect_json '[.objects[] | select(.samples > 0).path | select(test("/(first|second).so$"))]
	| length == 2' dlopen.json
finish
