#!/bin/bash
# A file that has lost its name is read from its process, and never taken for what has the name now.
# shellcheck source=tests/cli/claims.sh
. "${top_srcdir:?run this through make check}/tests/cli/claims.sh"

sed 's/i < (argc.*); i++/; i++/' "$fixtures/cases/plain.c" >endless.c
cc -O2 -o recorded endless.c
cc -O2 -Dleaf=other -o other endless.c
pid=
trap '[ -z "$pid" ] || kill -KILL "$pid"; rm -rf "$scratch"' EXIT

# await_program REGEX: until $pid runs it.
await_program() {
	until [[ $(readlink "/proc/$pid/exe") =~ $1 ]]; do
		kill -0 "$pid" || fail "the program did not start"
		sleep 0.01
	done
}

# attach NAME [OPTION]...: the process then only waits, so that it takes no time from the rest.
attach() {
	record "$@" -p "$pid" sleep 0.3
	kill -STOP "$pid"
}

stop() {
	kill -KILL "$pid"
	wait 2>/dev/null
	pid=
}

# expect_names NAME REGEX: most stacks match it, and none has a function of the other build.
expect_names() {
	pebs-fixup -q --auto "$1" --folded-after folded
	awk -v wanted="$2" '{ all += $NF } $0 ~ wanted { found += $NF } /;other/ { exit 1 }
		END { exit !(found > 0.9 * all) }' folded || fail "$1 lacks $2: $(cat folded)"
}

cp recorded app
./app &
pid=$!
await_program /app$
cp other app.new
mv app.new app
attach replaced --buildid-mmap
expect_names replaced ';main;outer;.*;leaf '
expect_claims replaced "$cured" --program recorded
stop
expect_names replaced 'deleted'
repair replaced
expect_json '.whole < 5' replaced.json
expect_match 'while its process runs' replaced.summary

build from-memory from_memory.c
./from-memory recorded &
pid=$!
await_program memfd
attach memfd
expect_names memfd ';main;outer;.*;leaf '
expect_claims memfd "$cured" --program recorded
stop
repair memfd
expect_cause memfd stacks_cut_short

# Without a build-id, the inode and the time tell that another build has the name.
cp recorded app
record unnamed -B --no-buildid-mmap timeout 0.3 ./app || true
expect_names unnamed ';leaf '
cp -p other app.new
mv app.new app
expect_names unnamed ';\\[app\\] '
record overwritten -B --no-buildid-mmap timeout 0.3 ./app || true
cat recorded >app
touch -d 'now + 1 second' app
expect_names overwritten ';\\[app\\] '

need pgrep
unshare --mount --pid --fork true 2>/dev/null || skip "the rest needs namespaces"

# contain COMMAND...: as pid 1, with a /tmp and a /mnt of its own; the program is /mnt/app.
contain() {
	# shellcheck disable=SC2016 # The inner shell expands it.
	unshare --mount --pid --fork sh -c 'mount -t tmpfs none /mnt && cp "$0" /mnt/app &&
		mount -t tmpfs none /tmp && echo 0 7fffffffffff compiled >/tmp/perf-1.map &&
		exec /mnt/app' "$1" &
	until pid=$(pgrep -P $!); do sleep 0.01; done
	await_program /mnt/app
}

contain recorded
attach contained --buildid-mmap -N
expect_names contained ';main;outer;.*;leaf '
expect_claims contained "$cured" --program recorded
stop

build jit jit.c
contain jit
attach contained-jit
expect_names contained-jit ';compiled '
stop
finish
