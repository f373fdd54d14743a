#!/bin/bash
# A real recording with -g from a Core i7-7700HQ, of a program without frame pointers.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?run this through make check}/tests/cli/lib.sh"
need_recordings
# shellcheck source=tests/cli/simulation.sh
. "$top_srcdir/tests/cli/simulation.sh"

built=symfs/home/dzhiblavi/Documents/prog/cpp/clion/big_integer/build
mkdir -p $built
cp "$PEBS_FIXUP_RECORDINGS/kabylake/big_integer" $built
cp "$PEBS_FIXUP_RECORDINGS/kabylake/perf.data" real
repair real --symfs symfs
expect_untouched real
expect_match 'are wrong: [0-9.]+% start in another function' real.summary
repair real --symfs symfs --auto

for name in real real.out; do
	script=(perf script -f -i "$name" --symfs symfs --no-demangle --no-inline)
	"${script[@]}" --hide-call-graph -F ip,sym,dso >sampled
	"${script[@]}" -F tid,ip,sym | awk -v RS= '{ print $3 }' >first
	paste sampled first | awk '$3 ~ /big_integer/ { samples++; here += $2 == $4 }
		END { printf "{\"samples\": %d, \"start_here\": %d}\n", samples, here }' | tee $name.chains
done
expect_json '.samples == 7733 and .samples - .start_here == 747' real.chains
expect_json '.samples == 7733 and .samples - .start_here < 8' real.out.chains
