# shellcheck shell=bash
# Small recordings of every container, each followed by a byte of options.
small=dump=128,no-truth
simulate 6 "file,$small,events=mixed,kernel" "pipe,$small,container=pipe,cpus=2" \
	"zstd,$small,zstd=81,build-ids=mmap" "pipe-zstd2,ibs-op,$small,container=pipe,zstd=83" \
	"group,$small,events=group,branches,more-fields" "simd,$small,registers=extended,intr"
edit --killed file killed
edit --killed zstd killed-zstd
edit --edit strangers --edit overwrite --attrs-last group odd
edit --edit small-aux file aux
{ cat pipe && echo '[ perf record: Woken up 1 times to write data ]'; } >text
for name in file pipe zstd pipe-zstd2 group simd killed killed-zstd odd aux text; do
	for options in 00 25 5a 43; do
		{ cat "$name" && printf '%b' "\\x$options"; } >"seeds/$name-$options"
	done
done
