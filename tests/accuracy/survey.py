"""The survey: programs of as many kinds as can be had, in the rounds in which they were added.

A round's faults are mended before the next is written, so only the last round is unseen.
"""
from workloads import Workload, with_fixtures

THUNKS = "-mindirect-branch=thunk -mfunction-return=thunk -fcf-protection=none"
HARDENED = ("-fstack-protector-all -fstack-clash-protection -D_FORTIFY_SOURCE=3 "
            "-D_GLIBCXX_ASSERTIONS -fcf-protection=full -fno-plt")


def reading(kind: str, name: str, run: str, dump: int = 8192) -> Workload:
    """A program that is given a file, ./input, of a kind that fixtures/survey/inputs.py makes."""
    return Workload(name, run, f"python3 @/inputs.py {kind} >input", dump=dump)


def compiled(name: str, build: str, dump: int = 8192) -> Workload:
    return Workload(name, "./program", f"{build} -o program", dump=dump)


ROUNDS = [[
    # Interpreters and JITs
    Workload("ruby", "ruby @/ledger.rb"),
    Workload("php", "php @/shop.php", dump=32768),
    Workload("guile-jit", "guile --no-auto-compile @/words.scm", dump=32768, needs_resolve=True),
    Workload("luajit", "luajit @/routes.lua", dump=32768),
    Workload("luajit-interpreter", "luajit -joff @/routes.lua", dump=32768),
    Workload("node-jit", "node @/events.js", sampling="--interval 1000", needs_resolve=True),
    Workload("duktape", "duk @/events.js"),
    Workload("java-jit", "java -XX:+PreserveFramePointer -cp . Index", "javac -d . @/Index.java",
             sampling="--interval 2000 --samples 400", needs_resolve=True),
    # Not through its script: perf 6.1 keeps a process's maps across exec.
    Workload("r", "R_HOME=/usr/lib/R /usr/lib/R/bin/exec/R --no-echo -f @/models.R",
             sampling="--interval 1500", dump=65000),
    Workload("prolog", "swipl -g main @/queens.pl"),
    Workload("bc", "bc -lq input", "echo 'scale = 900; while (1) a(1) + l(7)' >input"),
    reading("text", "mawk", "mawk '{ for (i = 2; i <= NF; i++) n[toupper($i)] += $1 }' input"),
    # Compilers
    Workload("go", "./program", "CGO_ENABLED=0 go build -o program @/server.go",
             needs_resolve=True),
    compiled("ocaml", "cp @/inference.ml . && ocamlopt inference.ml"),
    compiled("fortran", "gfortran -O2 -fstack-arrays @/heat.f90", dump=32768),
    compiled("ada", "gnatmake -O2 @/stock.adb"),
    compiled("cobol", "cobc -x -free -O2 @/payroll.cob"),
    compiled("d-gdc", "gdc -O2 @/ranges.d"),
    Workload("nim", "./program", "nim c -d:release --nimcache:. -o:program @/catalog.nim"),
    compiled("vala", "cp @/signals.vala . && valac -X -O2 signals.vala"),
    compiled("rust-panics", "rustc --edition 2021 -O @/scheduler.rs"),
    compiled("c++-exceptions", "g++ -O2 @/parser.cpp"),
    compiled("c++-coroutines", "g++ -std=c++20 -O2 @/pipeline.cpp"),
    compiled("c-contexts", "gcc -O2 @/fibers.c"),
    compiled("c++-thunks", f"g++ -O2 {THUNKS} @/parser.cpp"),
    compiled("c++-retpolines", "clang++ -O2 -mretpoline -fno-plt @/parser.cpp"),
    compiled("c++-hardened", f"g++ -std=c++20 -O2 {HARDENED} @/pipeline.cpp"),
    # Hand-written assembly
    Workload("openssl-rsa", "openssl speed rsa2048"),
    Workload("openssl-curves", "openssl speed ecdsap256"),
    reading("video", "x264", "x264 --threads 1 --demuxer y4m -o /dev/null input", dump=65000),
    reading("picture", "cjpeg", "cjpeg -progressive input"),
    Workload("pari-gmp", "gp -q input", "echo 'for(n = 90, 999, factor(2^n + 3))' >input"),
    # Tools
    reading("text", "xz", "xz -c input", dump=32768),
    reading("text", "sort", "sort -k 3 input", dump=32768),
    reading("text", "sed", r"sed -E 's/([aeiou]+)t(.)/\2\U\1/g' input"),
    reading("xml", "xsltproc", "xsltproc @/report.xsl input"),
    reading("clauses", "minisat", "minisat input"),
    reading("sound", "lame", "lame --quiet input /dev/null", dump=65000),
    Workload("ghostscript", "gs -q -dNOPAUSE -sDEVICE=ppmraw -sOutputFile=/dev/null @/poster.ps",
             dump=32768),
], [
    Workload("pypy-jit", "pypy3 @/tokens.py", needs_resolve=True),
    Workload("mruby", "mruby @/matrix.rb"),
    Workload("gforth", "gforth @/sieve.fs"),
    Workload("d-ldc", "./program", "ldc2 -O2 -od=. -of=program @/ranges.d"),
    compiled("objective-c", "gcc -std=gnu11 -O2 @/shapes.m -lobjc"),
    compiled("c-longjmp-openmp", "gcc -O2 -fopenmp @/search.c"),
    compiled("c++-address-sanitizer", "g++ -O1 -fsanitize=address @/parser.cpp", dump=32768),
    reading("clauses", "z3", "z3 -dimacs input"),
    reading("graph", "graphviz", "dot -Tsvg input"),
    reading("text", "ripgrep", r"rg -c -i '\b\w+(ea|ou)\w*\s+\w{7}' input"),
], [
    compiled("c-signals", "gcc -O2 @/ticks.c -lm"),
    compiled("c++-small-lto", "clang++ -Oz -flto -fuse-ld=lld @/parser.cpp"),
    compiled("rust-unoptimised", "rustc --edition 2021 @/scheduler.rs", dump=32768),
    Workload("go-cgo", "./program",
             "go build -ldflags=-linkmode=external -gcflags=all=-l -o program @/server.go",
             needs_resolve=True),
    Workload("m4", "m4 @/macros.m4"),
    Workload("zsh", "zsh @/paths.zsh", dump=32768),
    Workload("stockfish", "/usr/games/stockfish bench 16 1 20", dump=65000),
    reading("text", "zstd", "zstd -12 -c input"),
    reading("sound", "vorbis", "oggenc -Q -o /dev/null input", dump=65000),
    Workload("git", "git diff --no-index --word-diff input other",
             "python3 @/inputs.py text >input && sed s/ea/ae/ input >other"),
], [
    Workload("mono-jit", "mono Orders.exe", "mcs -optimize -out:Orders.exe @/Orders.cs",
             sampling="--interval 1000", needs_resolve=True),
    Workload("ocaml-bytecode", "ocamlrun program",
             "cp @/inference.ml . && ocamlc inference.ml -o program"),
    compiled("ada-unoptimised", "gnatmake -O0 -fstack-check @/stock.adb", dump=32768),
    compiled("c++-avx-frames",
             "g++ -O3 -mavx2 -mstackrealign -fno-omit-frame-pointer @/parser.cpp"),
    compiled("c-return-thunks",
             "gcc -O2 -static -Wl,--eh-frame-hdr -mfunction-return=thunk @/ticks.c -lm"),
    Workload("gnuchess", "/usr/games/gnuchess -x <input", "printf 'st 60\\ngo\\n' >input",
             dump=65000),
    reading("text", "pcre2-jit", r"pcre2grep -c -u '(\w+)ea\w* .* \1' input", dump=65000),
    reading("text", "brotli", "brotli -q 10 -c input", dump=32768),
    reading("sound", "flac", "flac -8 -e -s -c input", dump=65000),
    reading("xml", "xmllint", "xmllint --c14n input"),
], [
    Workload("lua-interpreter", "lua5.4 @/routes.lua", dump=32768),
    # Stepped, as the CFI of __morestack leaves out a caller.
    Workload("c++-split-stack", "./program", sampling="--gap 100 --skip 100000",
             build="g++ -std=c++20 -O2 -fsplit-stack -fuse-ld=gold @/pipeline.cpp -o program"),
    compiled("c++-control-flow", "clang++ -O2 -flto -fvisibility=hidden "
             "-fsanitize=cfi-vcall,safe-stack -fuse-ld=lld @/parser.cpp"),
    compiled("c-profiled", "gcc -O2 -pg -fno-pie -no-pie -fopenmp @/search.c"),
    compiled("rust-small", "rustc --edition 2021 -C opt-level=z -C lto @/scheduler.rs"),
    compiled("fortran-checked", "gfortran -O1 -fcheck=all -static-libgfortran @/heat.f90",
             dump=32768),
    Workload("openssl-ciphers", "openssl speed -bytes 64 -evp chacha20-poly1305"),
    reading("text", "grep", r"grep -c -E -w '([a-m]+[n-z]){2}e?' input"),
    reading("text", "bzip2", "bzip2 -c input", dump=65000),
    Workload("assembler", "as -o /dev/null input", "g++ -O1 -g -S -o input @/parser.cpp"),
], [
    Workload("diff", "diff --minimal input other",
             "python3 @/inputs.py text >input && sed s/e/a/ input >other"),
    compiled("c++-fibers", "g++ -O2 @/generators.cpp -lboost_context"),
    compiled("c++-patchable", "clang++ -O2 -fxray-instrument -fxray-instruction-threshold=1 "
             "-fstack-protector-strong @/parser.cpp"),
    compiled("fortran-thunks", f"gfortran -O2 {THUNKS} @/heat.f90", dump=32768),
    compiled("d-unoptimised", "gdc -O0 @/ranges.d", dump=32768),
    Workload("dash", "dash @/counters.dash"),
    Workload("openssl-hashes", "openssl speed -bytes 256 -hmac sha512"),
    Workload("disassembler", "objdump -d -C /usr/bin/objdump /usr/bin/as"),
    reading("text", "lz4", "lz4 -11 -c input", dump=65000),
    reading("text", "iconv", "iconv -f utf-8 -t utf-7 input", dump=65000),
], [
    Workload("rexx", "rexx @/ledger.rexx"),
    Workload("cmake", "cmake -P @/targets.cmake"),
    Workload("make", "make -r -f @/names.mk", dump=65000),
    Workload("symbol-lister", "nm -C input", "cp $(g++ -print-file-name=libstdc++.a) input",
             dump=65000),
    Workload("cppcheck", "cppcheck -q --enable=all @/parser.cpp @/pipeline.cpp"),
    Workload("gdb", "gdb -batch -nx -readnow -ex 'info functions' input",
             "g++ -std=c++20 -O1 -g -o input @/pipeline.cpp", dump=32768),
    Workload("linker", "ld.gold -r -o output --whole-archive input",
             "cp $(g++ -print-file-name=libstdc++.a) input", dump=32768),
    reading("text", "gzip", "gzip -9 -c input"),
    reading("text", "gpg", "gpg --homedir . --print-mds input"),
    Workload("ssh-keygen", "ssh-keygen -q -M generate -O bits=2048 /dev/null", dump=32768),
], [
    Workload("demangler", "c++filt <input",
             "nm $(g++ -print-file-name=libstdc++.a) $(g++ -print-file-name=libasan.a) >input",
             dump=65000),
    Workload("dwarf-reader", "readelf -wi input",
             "g++ -std=c++20 -O1 -g -o input @/pipeline.cpp", dump=32768),
    Workload("formatter", "clang-format --style=GNU input.cpp",
             "g++ -E -P @/parser.cpp >input.cpp", dump=32768, sampling="--interval 1000"),
    Workload("factor", "factor <input", "seq 1000000000000000000 1000000000000003000 >input"),
    reading("text", "permuted-index", "ptx input"),
    reading("text", "paragraphs", "fmt -w 60 input"),
    reading("text", "dump-numbers", "od -t fF input"),
    Workload("openssl-signatures", "openssl speed ed25519"),
    compiled("c++-no-tail-calls", "clang++ -O1 -fno-optimize-sibling-calls -fno-inline "
             "-std=c++20 @/pipeline.cpp"),
    compiled("c-small", "gcc -Os -fno-pie -no-pie -fno-plt @/ticks.c -lm"),
], [
    Workload("mandoc", "mandoc -T html input",
             "yes @/../../../man/pebs-fixup.1 | head -n 60 | xargs cat >input", dump=32768),
    Workload("linker-bfd", "ld.bfd -r -o output --whole-archive input",
             "cp $(g++ -print-file-name=libstdc++.a) input", dump=32768),
    Workload("linker-lld", "ld.lld -r --threads=1 -o output --whole-archive input",
             "cp $(g++ -print-file-name=libstdc++.a) input", dump=32768),
    Workload("fortran-compiler",
             "$(gfortran -print-prog-name=f951) -quiet -O2 @/heat.f90 -o /dev/null", dump=32768),
    Workload("d-compiler", "$(gdc -print-prog-name=d21) -quiet @/ranges.d -o /dev/null",
             dump=32768, sampling="--interval 1000"),
    Workload("ocaml-compiler", "ocamlopt.opt -stop-after scheduling -c inference.ml",
             "cp @/inference.ml .", dump=32768),
    Workload("nim-compiler", "nim check --hints:off @/catalog.nim", dump=65000,
             sampling="--interval 1000"),
    Workload("vala-compiler", "valac --ccode signals.vala", "cp @/signals.vala .", dump=32768),
    Workload("package-cache", "apt-cache search '^lib.*(dwarf|elf)'", dump=32768),
    reading("text", "columns", "pr -4 -n input"),
]]

ROUNDS = [with_fixtures("survey", one_round) for one_round in ROUNDS]
SURVEY = [workload for one_round in ROUNDS for workload in one_round]
