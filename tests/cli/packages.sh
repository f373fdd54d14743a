#!/bin/bash
# install-packages.sh, against stand-ins for apt and sudo, and the package list against the others.
# shellcheck source=tests/cli/lib.sh
. "${top_srcdir:?run this through make check}/tests/cli/lib.sh"

while read -r package; do
	expect_match "^build .* $package\$" "$top_srcdir/scripts/packages.txt"
	expect_match "^ ${package}[ ,]" "$top_srcdir/debian/control"
done < <(grep -E 'PF_NEED\(\[|missing_packages=' "$top_srcdir/configure.ac" |
	grep -Eo '[a-z0-9-]+-dev\b' | grep -v capstone)

mkdir scripts bin
cp "$top_srcdir"/scripts/{install-packages,lib}.sh scripts
cat >scripts/packages.txt <<END
core    -     installed
core    bash  found-on-path
core    -     debian-name|ubuntu-name
core?   -     absent
core?   -     uninstallable
core?   -     extra
ready   -     other|installed
extras? -     extra
old     -     absent
END

# stand_in NAME: its body is on standard input.
stand_in() {
	{ echo '#!/bin/bash' && cat; } >"bin/$1"
	chmod +x "bin/$1"
}
stand_in dpkg-query <<'END'
[ "${*: -1}" = installed ] && echo installed
END
stand_in apt-cache <<'END'
case $2 in
debian-name) echo '  Candidate: (none)' ;;
absent) ;;
*) echo '  Candidate: 1.0' ;;
esac
END
stand_in apt-get <<'END'
echo "${VIA_SUDO:+sudo }${*: -1}" >>calls
[ "${*: -1}" != uninstallable ]
END
stand_in sudo <<'END'
[ "$TEST_USER" = sudoer ] && VIA_SUDO=1 "$@"
END
stand_in id <<'END'
[ "$TEST_USER" = root ] && echo 0 || echo 1000
END
PATH=$PWD/bin:$PATH

# expect_calls USER GROUP EXIT-CODE CALLS
expect_calls() {
	: >calls
	TEST_USER=$1 expect_exit "$3" bash scripts/install-packages.sh "$2"
	[ "$(paste -sd , calls)" = "$4" ] || fail "$2 as $1 ran apt-get for: $(paste -sd , calls)"
}

expect_calls root core 0 update,ubuntu-name,uninstallable,extra
expect_match 'installing ubuntu-name$' stderr
expect_match 'absent cannot be had' stderr
expect_match 'uninstallable cannot be had' stderr
expect_calls sudoer extras 0 'sudo update,sudo extra'
expect_calls root ready 0 ''
expect_calls root old 2 update
expect_match 'apt has no absent' stderr
expect_calls plain core 2 ''
expect_match 'have root run .*install-packages.sh core' stderr
expect_calls plain extras 0 ''
expect_match 'extra; what needs them is skipped' stderr
expect_calls root no-such-group 2 ''
