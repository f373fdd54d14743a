#!/bin/sh
# Many processes that live for a few milliseconds each, as in a build or a test suite. Never ends.
text=$0
while :; do
	sed 's/[aeiou]\+/<&>/g' "$text" | sort -r | uniq -c
	seq 20000 | grep -c '7.*3'
	awk '{ for (i = 0; i < 300; i++) seen[$1 i]++ }' "$text"
	ls -l /usr/bin
	perl -e 'print join ",", sort map { $_ * $_ } 1 .. 3000'
	gzip -c /bin/sh | sha1sum
done
