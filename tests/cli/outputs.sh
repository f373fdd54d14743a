# shellcheck shell=bash
# Sourced, in place of lib.sh, by the tests of one reader. They back the table in docs/readers.md.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

# Makes NAME.out for each kind of output.
make_outputs() {
	local name
	build calls calls.c -g -fno-omit-frame-pointer
	step_through -o plain -o inferred,ibs,address -o resolved -o completed,dump=256 \
		-o realigned,ibs-new -o compressed,zstd=81 -o unpacked,zstd=81 -o piped,container=pipe \
		-o automatic,none,dump=256 -- ./calls
	for name in plain inferred compressed piped; do
		repair $name
	done
	repair resolved --resolve
	repair completed --complete
	repair realigned --realign
	repair automatic --auto
	repair unpacked --no-compress
}

# expect_read READER KIND...
expect_read() {
	local name goal
	for name in "${@:2}"; do
		case $name in
		inferred | realigned) goal='.after.whole >= 50 and .after.short == 0' ;;
		completed) goal='.after.whole >= 95' ;;
		*) goal='.before.whole < 95 and .after.whole >= 99' ;;
		esac
		expect_score "$name" "$goal" --reader "$1" --before plain
	done
	expect_score automatic '.after.whole >= 95 and .before.whole < 95 and .after.shortened == 0' \
		--reader "$1" --before-reader "$1"
}
