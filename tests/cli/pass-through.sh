#!/bin/bash
# What is not ours passes through whole, around a repair or in place of one.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?}/tests/cli/lib.sh"
# shellcheck source=tests/recordings/lib.sh
. "$top_srcdir/tests/recordings/lib.sh"

simulate 150 file extended,registers=extended,intr exact,none,registers=extended \
	kernel,kernel,more-fields,branches clock,clock
fixup file -o file.out
expect_json '.repaired > 10' report

edit --edit strangers --edit aux --attrs-last file odd
for options in --no-compress -z; do
	fixup -f $options odd -o odd.out
	expect_same frames odd odd.out
	expect_same stacks file.out odd.out
	expect_same traces odd odd.out
	# All but the command line, the index of traces and the compression.
	diff <(show header odd | grep -Ev '^feature (11|18) ') \
		<(show header odd.out | grep -Ev '^feature (11|18|27) ')
done
fixup -f --resolve odd -o odd.out
expect_same traces odd odd.out
fixup odd -o - | fixup - -o odd.pipe
expect_same stacks file.out odd.pipe

# Size-0 dumps are malformed, and stay so.
fixup kernel -o kernel.out
expect_json '.repaired > 10 and .precise < .samples' report
expect_same frames kernel kernel.out

# With a call or a return undone, the shadow stack is as deep as it was at the instruction.
fixup extended -o extended.out
expect_same frames extended extended.out
wrong_depths() {
	comm -13 <(show shadow exact | sort) <(show shadow "$1" | sort) | wc -l
}
[ "$(wrong_depths extended.out)" -lt $(($(wrong_depths extended) / 2 + 1)) ] ||
	fail "$(wrong_depths extended.out) of $(wrong_depths extended) shadow stacks are still off"

while read -r oddity expectation; do
	edit --edit "$oddity" file same
	fixup -f same -o same.out
	expect_json ".samples == 150 and $expectation" report
	cmp same same.out
done <<-EOF
	guest .precise == 0
	other-arch .precise == 0
	task-32 .reasons.unsupported_abi == 150
	new-field .reasons.unsupported_abi == 150
EOF
fixup clock -o clock.out
expect_json '.precise == 0' report
cmp clock clock.out
