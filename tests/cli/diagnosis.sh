#!/bin/bash
# Callers that are lost without any skid: each is named, and the advised command brings it back.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

# in_main PERF-SCRIPT-ARGUMENT...: the percentage of samples that perf shows under main.
in_main() {
	perf script --no-inline -F ip,sym "$@" |
		awk -v RS= '{ all++ } / main(\n|$)/ { some++ } END { print int(100 * some / all) }'
}

# follow NAME: runs each command that the summary gives next, up to that of perf.
follow() {
	local command
	cp "$1.summary" summary
	while command=$(sed -n 's/^  next: //p' summary) && [[ $command == pebs-fixup* ]]; do
		rm -f whole.data
		eval "$command" 2>summary
	done
	[[ $command == "perf report "* ]] || fail "$1: nothing is advised: $(cat summary)"
	eval "in_main ${command#perf report }" >share
	expect_json '. >= 99' share
}

# try NAME CODE FUNCTION PROGRAM [ARGUMENT]...
try() {
	step_through --skip 300000 --gap 97 --samples 300 -o "$1,none" -- "${@:4}"
	repair "$1"
	expect_untouched "$1"
	expect_json "any(.advice[]; .code == \"$2\" and .level == \"warning\")
		and all(.advice[]; .message | contains(\"as it is\") | not)" "$1.json"
	[ -z "$3" ] || expect_json ".whole < 90 and (.causes | max_by(.share) | .cause == \"$2\"
		and .function == \"$3\" and (.object | endswith(\"${4#.}\")))" "$1.json"
	follow "$1"
}

build hidden hidden.c -g
build no-tables hidden.c -g -fno-asynchronous-unwind-tables
build no-index hidden.c -static -Wl,--no-eh-frame-hdr

try frame-24k dump_too_small under_24k ./hidden frame-24k
expect_json '.suggested_dump_size == 32768' frame-24k.json
try frame-100k dump_too_small under_frame ./hidden frame-100k
expect_json '.suggested_dump_size == null' frame-100k.json
! grep 'dwarf,' frame-100k.summary || fail "no dump holds a frame of 100 kB"
try depth-200 max_stack "" ./hidden depth-200
try no-cfi no_cfi without_cfi ./hidden no-cfi
try debug-frame debug_frame_only burn ./no-tables
try static no_frame_index burn ./no-index

step_through --skip 300000 -o sound,none -- ./hidden
repair sound --min-whole 100
expect_json '.whole == 100 and .causes == [] and all(.advice[]; .level != "warning")' sound.json
expect_match 'use the recording as it is' sound.summary

expect_exit 1 pebs-fixup -n frame-24k --min-whole 90
expect_match 'gate failed: .* under --min-whole 90; .*--auto' stderr
expect_exit 0 pebs-fixup -n frame-24k --min-whole 100 --complete
expect_exit 0 pebs-fixup -n frame-24k --max-broken 0 --min-right 100

# Past the first samples only some are looked at, and stand for the rest.
edit frame-24k long --repeat 30
repair long
expect_json "(.whole - $(jq .whole frame-24k.json) | fabs) < 4" long.json

# The rest needs the kernel's own account of signals and mappings.
perf record -q -e cpu-clock:u -o probe true 2>/dev/null || skip "perf cannot record here"
for way in signal-stack:other_stack moved-text:moved_text maps-itself:mapped_as_data; do
	name=${way%:*}
	perf record -q -e cpu-clock:u -F 2000 -D 20 --call-graph dwarf -o "$name" ./hidden "$name"
	repair "$name"
	expect_json ".whole < 90 and (.causes | max_by(.share) | .cause == \"${way#*:}\")" "$name.json"
	follow "$name"
done
