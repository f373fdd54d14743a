#!/bin/bash
# pebs-perf finds the real perf and keeps in touch with it, however it is started.
# shellcheck source=tests/cli/replacing.sh
. "${top_srcdir:?run this through make check}/tests/cli/replacing.sh"

use_perf

expect_exit 7 env --ignore-signal=CHLD pebs-perf record "${clock[@]}" -o unwatched ./phases 7
! grep warning: stderr || fail "a child's status was lost"
expect_repaired unwatched

# Each of these is named perf, and leads back. A script counts its runs, to end any loop.
mkdir script bare copy
for way in script bare; do
	cat >$way/perf <<END
#!/bin/bash
echo >>"$PWD/runs"
mapfile runs <"$PWD/runs"
[ \${#runs[@]} -lt 40 ] || exit 99
END
done
echo "'$top_builddir/pebs-perf' \"\$@\"" >>script/perf
echo "exec /usr/bin/env -i PATH=\"\$PATH\" '$top_builddir/pebs-perf' --no-pager \"\$@\"" >>bare/perf
chmod +x script/perf bare/perf
cp "$top_builddir/pebs-perf" copy/perf
ln -s "$top_builddir/pebs-fixup" copy
circular=$PWD/script:$PWD/bare:$PWD/copy

PATH=$circular:$PATH expect_exit 0 perf version
perf version | cmp - stdout
PATH=$circular:$PATH expect_exit 0 perf record "${clock[@]}" -o once ./phases
[ "$(grep -c '^pebs-fixup: once' stderr)" = 1 ] || fail "not repaired once: $(cat stderr)"
expect_repaired once
expect_exit 127 env PATH="$circular" "$top_builddir/pebs-perf" version
expect_match 'cannot find perf in PATH' stderr

# A workload may run it again. perf puts its own directory first in the workload's PATH.
again=(env PATH="$circular:$PATH" perf record "${clock[@]}" -o inner ./phases)
PATH=$circular:$PATH expect_exit 0 perf stat -e task-clock -- "${again[@]}"
expect_repaired inner
rm inner*
PATH=$circular:$PATH expect_exit 0 perf record "${clock[@]}" -o outer -- "${again[@]}"
[ -e inner.orig ] || fail "the workload's recording is not repaired"
expect_repaired outer

# It leads the session of a terminal, which is closed.
cat >hang_up.py <<'END'
import os, pty, sys
pid, terminal = pty.fork()
if not pid:
    os.execvp(sys.argv[1], sys.argv[1:])
shown = b""
while b"under way" not in shown:
    shown += os.read(terminal, 4096)
os.close(terminal)
print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
END
expect_exit 0 "$python" hang_up.py env --default-signal=HUP pebs-perf record "${clock[@]}" \
	-m 32 -o hung-up -- sh -c './phases; echo under way; exec sleep 30'
[ "$(<stdout)" = "-$(kill -l HUP)" ] || fail "the hangup did not end perf: it gave $(<stdout)"
expect_json '.resolved > 10 and any(.advice[]; .code == "rescued")' 'the report'
