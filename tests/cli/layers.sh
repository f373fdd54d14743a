#!/bin/bash
# Each directory includes only those above it in docs/architecture.md, and the engine's modules
# form no circle.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?run this through make check}/tests/cli/lib.sh"

# A module is a header and the source of its name.
(cd "$top_srcdir" && grep -rE --include='*.[ch]' '^#include "[a-z]+/[a-z_]+\.h"' src include) |
	sed -E 's,^(src|include)/([^.]+)\.[ch]:#include "([^.]+)\..*,\2 \3,' | sort -u >uses
expect_match '^model/score model/paths$' uses

# shellcheck disable=SC2016 # The backticks are Markdown.
sed -nE '/^## Layers/,/^## [^L]/s,^\| `([a-z]+)/` .*,\1,p' "$top_srcdir/docs/architecture.md" |
	grep -vx src >layers
awk -F '[/ ]' 'NR == FNR { rank[$1] = NR; next }
	!rank[$1] || !rank[$3] || rank[$3] > rank[$1] { print; is_bad = 1 }
	END { exit is_bad }' layers uses >upward || fail "these point the wrong way: $(cat upward)"
grep -E '^(process|unwind|deduce|model|search|learn|rewrite|repair|complete)/' uses | tsort >order 2>circles || fail "$(cat circles)"
