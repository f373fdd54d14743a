#!/bin/bash
# A real recording with frame-pointer chains from a Ryzen 7 PRO 7840U, against objdump's listing.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?run this through make check}/tests/cli/lib.sh"
need_recordings
# shellcheck source=tests/cli/simulation.sh
. "$top_srcdir/tests/cli/simulation.sh"

need objdump

mkdir -p symfs/host
cp "$PEBS_FIXUP_RECORDINGS/zen4/main.exe" symfs/host
cp "$PEBS_FIXUP_RECORDINGS/zen4/elephant/perf.data" real
repair real --symfs symfs
expect_untouched real
stated=$(sed -nE 's/.*are wrong: ([0-9.]+)% start in another function.*/\1/p' real.summary)
repair real --symfs symfs --realign
expect_json '.events[0] | .regime == "late_chain" and .mean_skid > 100' real.json

for name in real real.out; do
	"$python" -B "$top_srcdir/tests/recordings/chains.py" $name symfs/host/main.exe | tee $name.chains
done
expect_json "(.samples - .start_here) * 100 / $(jq .precise real.json) - $stated | fabs < 1" real.chains
expect_json '.samples == 4400 and .allowed < 0.09 * .samples' real.chains
expect_json '.samples == 4400 and .allowed >= 0.995 * .samples' real.out.chains
