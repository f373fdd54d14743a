#!/bin/bash
# Usage: scripts/install-packages.sh GROUP...
# Installs what is missing of those groups in scripts/packages.txt, through sudo unless run as root.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

list=$top/scripts/packages.txt
required=()
optional=()

is_installed() {
	local name
	for name in ${1//|/ }; do
		dpkg-query --show --showformat '${db:Status-Status}\n' "$name" 2>/dev/null |
			grep -qx installed && return
	done
	return 1
}

# find_missing GROUP: adds to $required and $optional.
find_missing() {
	local group command names
	grep -q "^$1[? ]" "$list" || die "$list has no group '$1'"
	while read -r group command names; do
		[ "${group%\?}" = "$1" ] || continue
		if command -v -- "$command" >/dev/null || is_installed "$names"; then
			continue
		elif [ "$group" = "$1" ]; then
			required+=("$names")
		else
			optional+=("$names")
		fi
	done <"$list"
}

# first_available NAME|NAME...
first_available() {
	local name
	for name in ${1//|/ }; do
		if [[ $(LC_ALL=C apt-cache policy "$name") == *'Candidate: '[0-9]* ]]; then
			echo "$name"
			return
		fi
	done
	return 1
}

apt_get() {
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -y \
		-o DPkg::Lock::Timeout=300 -o Acquire::Retries=3 "$@"
}

apt_install() {
	say "installing $*"
	quietly apt_get install --no-install-recommends --no-remove "$@"
}

install_required() {
	local names name packages=()
	for names in "${required[@]}"; do
		name=$(first_available "$names") ||
			die "apt has no ${names//|/ or }: this needs Debian 12 or later"
		packages+=("$name")
	done
	[ ${#packages[@]} = 0 ] || apt_install "${packages[@]}" ||
		die "apt-get failed: mend what it reports above, and run this again"
}

# One at a time, so that one that cannot be had does not keep the others out.
install_optional() {
	local names name
	for names in "${optional[@]}"; do
		if ! name=$(first_available "$names") || ! apt_install "$name"; then
			say "${names//|/ or } cannot be had: what needs it is skipped"
		fi
	done
}

without_root() {
	[ ${#required[@]} = 0 ] ||
		die "packages are missing (${required[*]}), and sudo cannot be used: have root run" \
			"'$0 ${groups[*]}', then run this again"
	say "not installed, as sudo cannot be used: ${optional[*]}; what needs them is skipped"
	exit 0
}

case ${1:---help} in
-h | --help)
	print_usage
	exit
	;;
esac
groups=("$@")
if ! command -v apt-get >/dev/null; then
	say "no apt-get here, so nothing is installed: $list names what is needed"
	exit
fi
for group in "${groups[@]}"; do
	find_missing "$group"
done
[ $((${#required[@]} + ${#optional[@]})) != 0 ] || exit 0

as_root=()
if [ "$(id -u)" != 0 ]; then
	as_root=(sudo)
	say "missing packages: ${required[*]} ${optional[*]}"
	{ command -v sudo >/dev/null && sudo true; } || without_root
fi
say "updating the package lists"
quietly apt_get update || say "some lists could not be updated; going on with the others"
install_required
install_optional
