#!/bin/bash
# Usage: scripts/record-demo.sh SKIDSIM DIR
# Builds a small threaded program in DIR, and has the simulator record it twice over: pebs.data as
# an Intel CPU would, and ibs.data as an AMD one would.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

[ $# = 2 ] || die "$(print_usage)"
skidsim=$(realpath "$1")
mkdir -p "$2"
cd "$2"
cc -D_GNU_SOURCE -O2 -g -pthread -o indexer "$top/tests/fixtures/tune/indexer.c"
quietly "$skidsim" -n 1500 -o pebs.data,no-truth -o ibs.data,ibs,no-truth -- ./indexer 1000000000 ||
	die "the simulator needs x86-64 and ptrace; without them, give a recording of your own"
