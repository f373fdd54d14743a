#!/bin/bash
# No name, however it is spelt, costs the user a recording, a log or an earlier report.
# shellcheck source=tests/cli/simulation.sh
. "${top_srcdir:?run this through make check}/tests/cli/simulation.sh"

build calls calls.c
step_through -o file -o threads,container=directory,cpus=2 -- ./calls
cp -r threads threads.original
cp file file.original
ln -s threads link

refused() {
	expect_exit 2 pebs-fixup "${@:2}"
	expect_match "$1" stderr
}

refused 'inside the recording' -n threads --json threads/data.0
refused 'inside the recording' -n threads --json link/data.1
refused 'inside the recording' -n file --sample-log threads/data.0
refused 'inside the recording' file -f -o threads/data.0
refused 'inside the recording' threads --output-dir threads/fixed
diff -r threads threads.original || fail "the recording was changed"
# shellcheck disable=SC2094 # That is the mistake.
! pebs-fixup -n file --json - >>file 2>stderr || fail "a report was appended to the input"
cmp file file.original

# What the shell opened for appending is appended to.
echo earlier >log
# shellcheck disable=SC2129 # Each is to open it anew.
pebs-fixup -qn file --json /dev/stdout >>log
pebs-fixup -qn file --json /dev/stderr 2>>log
pebs-fixup -qn file --json /dev/fd/3 3>>log
[ "$(cut -c 1-7 log | xargs -d '\n')" = 'earlier {"schem {"schem {"schem' ] ||
	fail "the log has $(cut -c 1-20 log)"

refused 'only one of' file -o /dev/stdout --sample-log -
pebs-fixup file -o - --json /dev/fd/1 2>stderr | cat >piped && fail "two writers shared a pipe"
[ ! -s piped ] || fail "something was written to the pipe"
pebs-fixup -qn file --json /dev/null --sample-log /dev/null >/dev/null

# A run that is refused, or fails half way, leaves the earlier reports.
head -c 1000000 file >truncated
for arguments in 'file -o file.original' 'truncated -o out'; do
	echo earlier | tee samples >picture
	# shellcheck disable=SC2086 # They are words.
	expect_exit 2 pebs-fixup $arguments --sample-log samples --flamegraph picture
	[ "$(cat samples picture | xargs)" = 'earlier earlier' ] || fail "$arguments lost a report"
done
echo earlier >samples
(ulimit -f 8 && expect_exit 2 pebs-fixup -n file --sample-log samples)
[ "$(cat samples)" = earlier ] || fail "a report that did not fit replaced the earlier one"

# One that succeeds replaces it through a link, with the same mode.
chmod 640 samples
ln -s samples samples-link
pebs-fixup -q file --sample-log samples-link
[ "$(stat -c %a samples) $(wc -l <samples)" = '640 400' ] || fail "$(ls -l samples*)"

# A file that may be written, in a directory that may not.
mkdir locked
echo earlier >locked/samples
chmod a-w locked
powerless=()
[ "$(id -u)" != 0 ] || powerless=(setpriv --bounding-set=-dac_override --inh-caps=-dac_override)
"${powerless[@]}" true || skip "root cannot give up its powers here"
! "${powerless[@]}" touch locked/new 2>/dev/null || skip "the directory cannot be locked"
"${powerless[@]}" pebs-fixup -q file --sample-log locked/samples
chmod u+w locked
cmp locked/samples samples

# --force replaces a recording, and no directory that only has names like one's.
for stranger in data/f.txt data.0/f.txt kcore_dir/f.txt; do
	mkdir -p "out/${stranger%/*}"
	touch "out/$stranger"
	refused 'is a directory' threads -f -o out
	[ -e "out/$stranger" ] || fail "$stranger was deleted"
	rm -r out
done
pebs-fixup -q threads -o out
pebs-fixup -q threads -f -o out
[ -z "$(find . -name '.pebs-fixup-*')" ] || fail "a hidden file was left"
