#!/bin/bash
# The perf in PATH shows the true stacks of every kind of output.
# shellcheck source=tests/cli/outputs.sh
. "${top_srcdir:?run this through make check}/tests/cli/outputs.sh"

perf version
make_outputs
expect_read perf plain inferred resolved completed realigned compressed unpacked piped

pebs-fixup -q plain -o - | perf script -i - -F ip,sym --no-inline >shown 2>warnings
[ "$(grep -c ' main$' shown)" = 400 ] || fail "a file that is sent down a pipe loses stacks"
[ ! -s warnings ] || fail "perf warns of the pipe: $(cat warnings)"
finish
