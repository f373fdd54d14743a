#!/bin/bash
# samply shows the true stacks of every kind of output that it can open.
# shellcheck source=tests/cli/outputs.sh
. "${top_srcdir:?run this through make check}/tests/cli/outputs.sh"

command -v samply >/dev/null || skip "samply is not installed; scripts/test-systems.sh fetches it"
samply --version
make_outputs
expect_read samply plain inferred resolved completed realigned unpacked
finish
