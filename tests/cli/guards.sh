#!/bin/bash
# Code that the model gets wrong must not spoil what was right.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

# Every sample of these functions misfits, which is no sign of a longer skid.
build pivots pivots.s
step_through --samples 1000 -o pebs -- ./pivots
repair pebs
expect_json '.events[0].regime == "one_step"' pebs.json
expect_score pebs '.after.right > .before.right and .after.harmed == 0'
cp pebs cut
repair cut --broken=cut
expect_only_stacks_changed cut

# A call whose target is not the one in the file: the recorded stack seems impossible.
build patched patched.c -fno-PIE -no-pie
step_through --skip 2000 --gap 20 --samples 1000 -o ibs,ibs -- ./patched
repair ibs
expect_score ibs '.after.harmed <= 0.5'
expect_json '.reasons.distrusted > 0 and any(.advice[]; .code == "distrusted")' ibs.json

# Without its one frame that has no CFI, the stack would seem to fit as well.
build bare-caller bare_caller.c
step_through --own-code --gap 20 --samples 600 -o bare,ibs -- ./bare-caller
repair bare
expect_score bare '.after.harmed <= 0.5'
finish
