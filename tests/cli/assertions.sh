#!/bin/bash
# The tests' own check of JSON can fail.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?run this through make check}/tests/cli/lib.sh"

need jq
: >empty
echo '{ "one": 1, "none": null, "list": [] }' >object
printf '{ "one": 2 }\n{ "one": 1 }\n' >two

for filter in '.one < 2' '.one <= 1' '.one > 0' '.one >= 1' '.one != 0' '.none == null' '.one != null'; do
	expect_json "$filter" object
done
for filter in '.one < 1' '.one > 1' '.one >= 2' '.one <= 0' '.one != 1' '.missing <= 0.5' \
	'.missing < 1' '1 > .none' '1 >= .none' '.missing != 0' '.missing' '.list[]'; do
	! satisfies "$filter" object 2>/dev/null || fail "'$filter' passes"
done
! satisfies true empty || fail "an empty file passes"
! satisfies '.one == 1' two || fail "only the last value is checked"
