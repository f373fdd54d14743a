#!/bin/bash
# Usage: scripts/demo.sh [PERF.DATA [PEBS-FIXUP-OPTION]...]
# Installs what is missing, builds pebs-fixup, repairs the recording, and shows before and after.
# Without one, it repairs simulated Intel and AMD recordings. Results go to build/demo/.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

# shown PATH: as the user would type it from here.
shown() {
	printf %q "$(realpath --no-symlinks --relative-base=. "$1")"
}

# compare_shares FOLDED-BEFORE FOLDED-AFTER: the named functions whose inclusive share changed most.
compare_shares() {
	printf '\n  Share of samples with the function on their stack\n  %7s %7s\n' before after
	awk '{
		side = FILENAME == ARGV[1] ? "before" : "after"
		total[side] += samples = $NF
		sub(/ [0-9]+$/, "")
		split("", seen)
		for (i = split($0, frames, ";"); i > 1; i--)
			if (frames[i] !~ /^\[/ && !seen[frames[i]]++)
				share[side, names[frames[i]] = frames[i]] += samples
	} END {
		for (name in names) {
			before = 100 * share["before", name] / total["before"]
			after = 100 * share["after", name] / total["after"]
			printf "%.3f\t  %6.1f%% %6.1f%%  %.70s\n", (after - before) ^ 2, before, after, name
		}
	}' "$1" "$2" | sort -rn | sed -n 1,6p | cut -f 2
	echo
}

# repair INPUT NAME [OPTION]...
repair() {
	local stem=$out/$2 status=0
	"$build/pebs-fixup" --input "$1" -o "$(realpath -m --relative-base=. "$stem-fixed.data")" \
		--force --verify --flamegraph "$(realpath -m --relative-base=. "$stem.svg")" \
		--folded-before "$stem-before.folded" --folded-after "$stem-after.folded" "${@:3}" ||
		status=$?
	# A failed check still leaves its results.
	[ "$status" -le 1 ] || exit "$status"
	worst=$((worst | status))
	[ ! -s "$stem-after.folded" ] || compare_shares "$stem-before.folded" "$stem-after.folded"
}

case ${1:-} in
-h | --help)
	print_usage
	exit
	;;
esac
[ $# = 0 ] || [ -e "$1" ] || die "there is no '$1': name a perf.data file, or nothing for a demo"

"$top/scripts/install-packages.sh" build demo
ensure_configured
use_working_perf
out=$build/demo
worst=0
mkdir -p "$out"
if [ $# = 0 ]; then
	build_targets pebs-fixup skidsim
	"$top/scripts/record-demo.sh" "$build/skidsim" "$out"
	say "a simulated Intel PEBS recording"
	repair "$(realpath --relative-base=. "$out/pebs.data")" pebs
	say "a simulated AMD IBS recording of the same run"
	repair "$(realpath --relative-base=. "$out/ibs.data")" ibs
	name=ibs
else
	build_targets pebs-fixup
	name=perf
	repair "$1" "$name" "${@:2}"
fi

perf=perf
[ "$(command -v perf)" != "$build/tools/perf" ] || perf=$(shown "$build/tools/perf")
sudo=
[ "$(id -u)" = 0 ] || sudo='sudo '
cat <<END
Next:
  see both flame graphs   open $(shown "$out/$name.svg") in a browser
  read the result         $perf report -i $(shown "$out/$name-fixed.data")
  install pebs-fixup      ${sudo}make -C $(shown "$build") install
END
exit "$worst"
