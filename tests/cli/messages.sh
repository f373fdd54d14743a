#!/bin/bash
# What a message says is true, and what it recommends works.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

# expect_advice NAME CODE REGEX
expect_advice() {
	expect_json "any(.advice[]; .code == \"$2\" and (.message | test(\"$3\")))" "$1.json"
}

build calls calls.c
step_through -o pebs,kernel -o ibs,ibs -o pipe,container=pipe \
	-o unnamed,ibs,build-ids=none -- ./calls

repair ibs --min-confidence 1
expect_advice ibs unreachable_confidence 0.99
expect_json '.repaired == 0' ibs.json
repair ibs --min-confidence 0.99
expect_json '.repaired > 0 and all(.advice[]; .code != "unreachable_confidence")' ibs.json

repair pebs -z
expect_advice pebs compressed_output --no-compress
cp pebs.out packed
repair packed --no-compress
expect_json 'all(.advice[]; .code != "compressed_output")' packed.json

for name in pebs ibs; do
	edit $name $name.stackless --edit no-stacks
	repair $name.stackless
done
expect_advice pebs.stackless no_stack 'with -I'
expect_advice ibs.stackless no_stack 'record with -e cycles to'
expect_json '.events[0].mean_skid == 0' ibs.stackless.json
expect_match 'AMD IBS, long skid$' ibs.stackless.summary

edit pebs nowhere --edit no-ips
repair nowhere
expect_advice nowhere no_ip 'IP of 0'
expect_json 'all(.advice[]; .code != "no_mapping")' nowhere.json

for stray in '\n' '\0\1'; do
	{ cat pipe && printf '%b' "$stray"; } >strayed
	repair strayed
	expect_advice strayed stray_bytes 'bytes? of no record'
	expect_json '.samples == 400' strayed.json
done

edit pebs long-paths --edit long-paths
expect_exit 2 pebs-fixup -n long-paths
expect_match 'long-paths.*paths.* take over' stderr
rm long-paths

# A recording from another machine does not get this one's libc, but can be given it.
edit unnamed foreign --edit other-inodes
libc='.objects[] | select(.path | test("/libc[.-]"))'
repair foreign
expect_json "$libc | .status == \"rebuilt\"" foreign.json
expect_match 'not the file that was mapped.*--symfs /' foreign.summary
repair foreign --symfs /
expect_json "$libc | .status == \"unverified\"" foreign.json

# A stack deeper than is followed is no less sound.
sed 's/20, %edi/1500, %edi/' "$fixtures/cases/descend.s" >deep.s
cc -o deep deep.s
step_through --gap 23 -o deep.data,intel-p1,dump=65000 -- ./deep
repair deep.data
expect_json '.repaired == .reasons.stale_cfi' deep.data.json

build bare calls.c -fno-asynchronous-unwind-tables
step_through -o bare.data -- ./bare
repair bare.data
expect_advice bare.data no_cfi 'such as [a-z_.0-9]+.0x[0-9a-f]+ .bare.*cfi directives'

# No dump gives a reader the lost frame of a function whose CFA is the sum of two registers.
cc -o summed "$fixtures/cases/summed_cfa.s"
step_through -o summed.data,ibs -- ./summed
repair summed.data
expect_advice summed.data unwritable 'left unchecked'

# The next command finds the binaries where this one did.
mkdir -p "a root$PWD"
mv calls "a root$PWD"
ln -s /usr "a root"
pebs-fixup pebs -o "it's \$fixed" --symfs 'a root' 2>&1 | sed -n 's/^  next: //p' >next
bash -c "$(<next) --stdio --no-children --sort symbol" >report 2>/dev/null
expect_match '\[\.\] with_array' report

DEBUGINFOD_URLS=file://$PWD/no-server DEBUGINFOD_CACHE_PATH=$PWD/downloads repair pebs --debuginfod
expect_advice pebs missing_object 'debuginfod failed'
! grep -q -- --debuginfod pebs.summary || fail "an option that was given is advised"

# Only root can make a file of another's, and then play the user who must take it over.
if [ "$(id -u)" = 0 ] && can_use setpriv; then
	chmod a+rx .
	cp "$top_builddir/pebs-fixup" .
	install -m 600 pipe "root's data"
	as_user=(setpriv --reuid=nobody --regid=nogroup --clear-groups ./pebs-fixup -n "root's data")
	expect_exit 2 "${as_user[@]}"
	USER=nobody bash -c "$(sed -n 's/.*take it over with sudo //p' stderr)"
	expect_exit 0 "${as_user[@]}"
fi
finish
