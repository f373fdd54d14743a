#!/bin/bash
# Usage: scripts/make-root.sh SUITE DIRECTORY [MMDEBSTRAP-OPTION]...
# Runs mmdebstrap with this machine's own Debian mirror, and its own settings for reaching it.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

[ $# -ge 2 ] || die "$(print_usage)"
# shellcheck disable=SC2016 # apt fills it in.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
[ -n "$mirror" ] || die "apt knows no Debian mirror: add one, and run apt-get update"
mapfile -t settings < <(apt-config dump --no-empty --format='--aptopt=%f "%v"%n' Acquire |
	grep -E '^--aptopt=Acquire::(Check-|https?::|Retries)')
mmdebstrap "${settings[@]}" "${@:3}" "$1" "$2" "deb $mirror $1 main"
