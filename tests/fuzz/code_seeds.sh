# shellcheck shell=bash
# Small libraries and programs, with each kind of table that the analysis reads.
cases=${top_srcdir:?}/tests/fixtures/cases
small=(-nostdlib -s "-Wl,-z,noseparate-code,-z,norelro,--hash-style=gnu")
cc "${small[@]}" -shared -o seeds/instructions "$cases/instructions.s"
cc "${small[@]}" -shared -o seeds/stale "$cases/stale_cfi.s"
cc "${small[@]}" -shared -fPIC -O2 -o seeds/calls "$cases/calls.c"
cc "${small[@]}" -shared -fPIC -O2 -fno-plt -DFRAME=realigned_and_allocating -o seeds/frames \
	"$cases/frames.c"
cc "${small[@]}" -shared -fPIC -O0 -fcf-protection -Wl,-z,ibtplt -o seeds/unoptimised \
	"$cases/calls.c"
cc "${small[@]}" -static -fno-PIE -O2 -Wl,-e,main,--no-eh-frame-hdr,--unresolved-symbols=ignore-all \
	-o seeds/static "$cases/calls.c"
cc -nostdlib -Wl,-z,noseparate-code -shared -fPIC -O2 -g1 -fno-asynchronous-unwind-tables \
	-o seeds/debug-frame "$cases/recursion.c"
