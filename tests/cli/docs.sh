#!/bin/bash
# The README lists every page, and each link, heading link and script that the pages name exists.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?run this through make check}/tests/cli/lib.sh"

# anchors PAGE: those that its headings get.
anchors() {
	sed -En 's/^#+ (.*)/\L\1/p' "$1" | tr -cd 'a-z0-9_ \n-' | tr ' ' -
}

for page in "$top_srcdir"/docs/*.md; do
	expect_match "^\| \[.*\]\(docs/${page##*/}\) \|" "$top_srcdir/README.md"
done

for page in "$top_srcdir/README.md" "$top_srcdir"/docs/*.md; do
	while IFS='#' read -r path anchor; do
		target=${path:+${page%/*}/$path}
		target=${target:-$page}
		[ -e "$target" ] || fail "${page##*/} links to $path, which does not exist"
		[ -z "$anchor" ] || grep -qx -- "$anchor" <(anchors "$target") ||
			fail "${page##*/} links to $path#$anchor, but there is no such heading"
	done < <(grep -oP '\]\(\K(?!https?:)[^)]+' "$page")
	while read -r script; do
		[ -e "$top_srcdir/$script" ] || fail "${page##*/} names $script, which does not exist"
	done < <(grep -oP '\bscripts/[\w-]+\.\w+' "$page")
done
