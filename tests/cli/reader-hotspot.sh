#!/bin/bash
# hotspot's parser shows the true stacks of every kind of output that it can open.
# shellcheck source=tests/cli/outputs.sh
. "${top_srcdir:?run this through make check}/tests/cli/outputs.sh"

has_perfparser || skip "hotspot is not installed"
make_outputs
expect_read perfparser plain inferred resolved completed realigned unpacked piped
finish
