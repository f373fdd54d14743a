#!/bin/bash
# Usage: scripts/lint.sh [FILE]...
# Checks the format and lints of those C, shell and Python files, or of all that git knows.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

case ${1:-} in
-h | --help)
	print_usage
	exit
	;;
esac

failed=()

# check NAME REGEX COMMAND...: runs the command on the files whose paths match.
check() {
	local matching
	mapfile -t matching < <(printf '%s\n' "${files[@]}" | grep -E "$2")
	[ ${#matching[@]} != 0 ] || return 0
	say "$1: ${#matching[@]} files"
	"${@:3}" "${matching[@]}" || failed+=("$1")
}

# llvm TOOL: the release that packages.txt prefers, if it is installed.
llvm() {
	command -v "$1-14" || echo "$1"
}

tidy() {
	printf '%s\0' "$@" | xargs -0 -P "$jobs" -I '{}' "$(llvm clang-tidy)" --quiet '{}' -- \
		-std=gnu11 -pthread -include "$build/config.h" -Iinclude -isystem "$build" -Wall -Wextra 2>&1 |
		sed -E '/^[0-9]+ warnings? generated\.$/d'
}

# Each directory's modules import one another by their bare names.
type_check() {
	local directory status=0
	while read -r directory; do
		MYPYPATH=tests/recordings:tests/accuracy mypy --strict --no-error-summary \
			--cache-dir "$build/.mypy_cache" "$directory"/*.py ||
			status=1
	done < <(dirname "$@" | sort -u)
	return "$status"
}

if [ $# != 0 ]; then
	mapfile -t files < <(realpath --relative-to="$top" "$@")
else
	mapfile -t files < <(git -C "$top" ls-files --cached --others --exclude-standard)
	[ ${#files[@]} != 0 ] || die "$top is not a git checkout: name the files to check"
fi
"$top/scripts/install-packages.sh" build lint
ensure_configured
build_targets generated
cd "$top"

check clang-format '\.[ch]$' "$(llvm clang-format)" --dry-run --Werror
check shellcheck '\.(sh|bash)$|^\.ci/run$|^completions/bash/' shellcheck --external-sources --shell=bash
check flake8 '\.py$' flake8 --max-line-length 100
check mypy '^(bench|scripts|tests/(accuracy|recordings))/.*\.py$' type_check
check clang-tidy '\.c$' tidy
[ ${#failed[@]} = 0 ] || die "faults were found by ${failed[*]}"
say "no faults"
