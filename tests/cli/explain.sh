#!/bin/bash
# --explain, by every kind of selector, and the sites that -v offers for it.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

build calls calls.c
step_through -o pebs -o ibs,ibs -o plain,none -- ./calls
repair pebs -v
repair ibs --min-confidence 0.5

expect_exit 0 pebs-fixup pebs --explain "$(pick pebs.log '.reason == "call"')"
expect_match '^Instruction: +call' stdout
expect_match '^CFI rule: +cfa=r' stdout
expect_match '^Verdict: +repaired \(call\): the sampled call' stdout
expect_match '^  rsp +0x[0-9a-f]+ -> 0x[0-9a-f]+' stdout
sed -n '/^Stack after/,$p' stdout >after
expect_match ' main\+0x[0-9a-f]+ \(calls\)' after
expect_match 'reaches the root' after
mv stdout by-nanoseconds

# The same sample by what perf prints for it.
offset=$(sed -n 's/^Sample:.*at offset //p' by-nanoseconds)
perf report -D -i pebs 2>/dev/null | grep "$offset .*PERF_RECORD_SAMPLE" >/dev/null ||
	fail "perf has no sample at $offset"
number=$(jq -s 'map(.reason) | index("call") + 1' pebs.log)
for selector in "$offset" \
	"$(perf script -i pebs -G --ns -F tid,time | awk "NR == $number { print \$1 \"@\" \$2 }")" \
	"$(perf script -i pebs -G -F tid,time | awk "NR == $number { print \$1 \"@\" \$2 }")"; do
	pebs-fixup pebs --explain "$selector" | cmp - by-nanoseconds
done

read -r count reason _ selector _ < <(grep -m1 -- --explain pebs.summary)
[ "$count" -gt 1 ] || fail "the worst site has $count samples"
expect_exit 0 pebs-fixup pebs --explain "$selector" --verify
expect_match "^Verdict: +repaired \($reason\)" stdout
expect_match '^Stack that libunwind finds' stdout

expect_exit 0 pebs-fixup ibs --min-confidence 0.5 \
	--explain "$(pick ibs.log '.reason == "skid_returned"')"
expect_match '^Confidence: +[01]\.[0-9]+, inferred' stdout
expect_match '^  [01]\.[0-9]{3}  .* <- ' stdout
expect_match 'returned during the skid' stdout
expect_match '^ +calls [-+][0-9.]+  paths -[0-9.]+  slots .*  registers .*  address ' stdout
if can_use script; then
	selector=$(pick ibs.log '.reason == "skid_returned"')
	script -qec "stty cols 64; pebs-fixup ibs --explain $selector" /dev/null </dev/null |
		tr -d '\r' | sed '1,/^Hypotheses/d' >narrow
	expect_match 'address' narrow
	[ "$(wc -L <narrow)" -le 64 ] || fail "the hypotheses are wider than the terminal: $(cat narrow)"
fi

expect_exit 0 pebs-fixup plain --explain "$(pick pebs.log true)"
expect_match '^Verdict: +none' stdout
expect_match '^Stack, unchanged' stdout

expect_exit 2 pebs-fixup pebs --explain 1@1.5
expect_match 'no sample matches 1@1.5.*perf script' stderr
finish
