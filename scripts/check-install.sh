#!/bin/bash
# Usage: scripts/check-install.sh [deb|tarball|clone]...
# Installs pebs-fixup in those ways, or in all three, each under a temporary root. With its sources
# gone, each must hold the documentation and repair the demo. The clone is of the last commit.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

# Each install_WAY works in an empty directory, and leaves the installed files in $root/usr.
unpack_tarball() {
	tar -xf "$work"/pebs-fixup-*.tar.gz
	cd pebs-fixup-*/
}

configure_and_install() {
	quietly ./configure --prefix="$root/usr"
	quietly make -j "$jobs"
	quietly make install
}

install_tarball() {
	unpack_tarball
	configure_and_install
}

install_clone() {
	quietly git clone "file://$top" pebs-fixup
	cd pebs-fixup
	quietly autoreconf -i
	configure_and_install
}

install_deb() {
	local package
	unpack_tarball
	DEB_BUILD_OPTIONS="nocheck noautodbgsym" quietly dpkg-buildpackage --build=binary --no-sign
	package=$(realpath ../pebs-fixup_*.deb)
	[ "pebs-fixup $(dpkg-deb --field "$package" Version)" = "$("$build/pebs-fixup" --version)" ] ||
		die "debian/changelog and configure.ac have different versions: make them equal"
	# The temporary root has no packages, so the dependencies are checked against this system's.
	quietly apt-get install --simulate "$package"
	mkdir -p "$root"/var/lib/dpkg/{info,updates}
	touch "$root/var/lib/dpkg/status"
	PATH=$PATH:/usr/sbin:/sbin quietly dpkg --root="$root" --log=/dev/null --force-depends \
		--force-not-root --path-include='*' --install "$package"
}

check_files() {
	local file
	for file in ../bin/pebs-perf {man/man1/,bash-completion/completions/,'zsh/*/_'}pebs-{fixup,perf} \
		doc/pebs-fixup/{README.md,docs/ci.md,docs/before-after.svg}; do
		compgen -G "$root/usr/share/$file*" >/dev/null || die "$way does not install $file"
	done
}

check_repair() {
	local name
	for name in pebs ibs; do
		# A disagreement of libunwind's is for the tests to judge, on samples that do not vary.
		"$root/usr/bin/pebs-fixup" -q "$work/demo/$name.data" -o "$root/$name.data" --verify \
			--json "$root/$name.json" || [ $? = 1 ]
		jq -e '.repaired > 0 and .verify.complete_after > .verify.complete_before
			and .unchecked < 0.05 * .samples' "$root/$name.json" >/dev/null ||
			die "$way does not repair the demo: $(cat "$root/$name.json")"
		jq -r --arg way "$way" '"\($way): \(.input | sub(".*/"; "")): \(.repaired) repaired, " +
			"complete stacks \(.verify.complete_before) -> \(.verify.complete_after)"' \
			"$root/$name.json"
	done
}

check_selftest() {
	if ! perf record -q -N -e cpu-clock:u -o "$root/probe.data" true 2>/dev/null; then
		say "$way: perf cannot record here, so the self-test was not tried"
		return
	fi
	local start=$SECONDS
	"$root/usr/bin/pebs-perf" selftest -e cpu-clock:u --json "$root/selftest.json" >/dev/null
	jq -e '.affected == false and .right_before >= 95' "$root/selftest.json" >/dev/null ||
		die "$way fails the self-test: $(cat "$root/selftest.json")"
	echo "$way: the self-test took $((SECONDS - start)) s"
}

[ $# != 0 ] || set -- deb tarball clone
for way; do
	declare -F "install_$way" >/dev/null || die "$(print_usage)"
done
"$top/scripts/install-packages.sh" build demo package
ensure_configured
build_targets pebs-fixup skidsim
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -f "$build"/pebs-fixup-*.tar.gz
build_targets dist
cp "$build"/pebs-fixup-*.tar.gz "$work"
"$top/scripts/record-demo.sh" "$build/skidsim" "$work/demo"

for way; do
	say "installing from the $way"
	root=$work/$way
	mkdir "$work/source"
	(
		cd "$work/source"
		"install_$way"
	)
	rm -rf "$work/source"
	check_files
	check_repair
	check_selftest
done
