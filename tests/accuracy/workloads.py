"""The programs that accuracy is measured on, and how they are built and recorded.

Choices in the repair may be made by looking at the "tune" set only. Figures are quoted from the
"held-out" set, which shares no program and no source file with it.
"""
import os
import shutil
import subprocess
from typing import NamedTuple

FIXTURES = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "fixtures")
FOR_EVER = "1000000000"
FRAME_POINTERS = "-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer"

# The simulator's options for each regime's recording.
REGIMES = {
    "none": "none",
    "one-step": "intel-c",
    "long": "long",
    "late-bytes": "late-bytes",
    "ibs": "ibs",
    "ibs-pipe": "ibs,container=pipe",
    "ibs-address": "ibs,address",
    "ibs-new": "ibs-new",
}


class Workload(NamedTuple):
    """In both commands, @ stands for the folder of the set's fixtures."""
    name: str
    run: str = f"./program {FOR_EVER}"
    build: str = ""
    interval_us: int = 300


SETS = {
    "tune": [
        Workload("lua", "lua5.4 @/mixed.lua"),
        Workload("bash", "bash @/mixed.bash"),
        Workload("perl", "perl @/mixed.pl"),
        Workload("sqlite", "sqlite3 -init @/orders.sql :memory: .quit"),
        Workload("clang", "clang++ -std=c++17 -O2 -S -o /dev/null @/interpreter.cpp",
                 interval_us=2000),
        Workload("interpreter-gcc-O2", build="g++ -std=c++17 -O2 @/interpreter.cpp"),
        Workload("interpreter-clang-O0", build="clang++ -std=c++17 -O0 @/interpreter.cpp"),
        Workload("raytracer-clang-fp-lld",
                 build=f"clang++ -std=c++17 -O2 {FRAME_POINTERS} -fuse-ld=lld @/raytracer.cpp"),
        Workload("raytracer-gcc-O2", build="g++ -std=c++17 -O2 -no-pie @/raytracer.cpp"),
        Workload("documents-rust", build="rustc --edition 2021 -O @/documents.rs"),
        Workload("indexer-threads-gcc-fp",
                 build=f"gcc -D_GNU_SOURCE -O2 {FRAME_POINTERS} -pthread @/indexer.c"),
    ],
    "held-out": [
        Workload("gawk", "gawk -f @/report.awk"),
        Workload("python", "/usr/bin/python3 @/library.py"),
        Workload("tcl", "tclsh @/inventory.tcl"),
        Workload("jq", "jq -n -f @/census.jq"),
        # Not through g++: perf 6.1 keeps a process's maps across exec, and cannot unwind through a
        # library whose old mapping happens to lie below its new one.
        Workload("cc1plus", "cc1plus -quiet -fpreprocessed -std=c++17 -O2 program -o /dev/null",
                 build="g++ -std=c++17 -E @/queries.cpp", interval_us=2000),
        Workload("algebra-clang-O2-lld",
                 build="clang++ -std=c++17 -O2 -fuse-ld=lld @/algebra.cpp"),
        Workload("algebra-gcc-fp", build=f"g++ -std=c++17 -O2 {FRAME_POINTERS} @/algebra.cpp"),
        Workload("queries-gcc-O0", build="g++ -std=c++17 -O0 @/queries.cpp"),
        Workload("queries-gcc-O2", build="g++ -std=c++17 -O2 @/queries.cpp"),
        Workload("planner-rust", build="rustc --edition 2021 -O @/planner.rs"),
        Workload("solvers-threads-clang", build="clang -D_GNU_SOURCE -O2 -pthread @/solvers.c"),
    ],
}


def expand(command: str, set_name: str) -> list[str]:
    words = [word.replace("@", os.path.join(FIXTURES, set_name)) for word in command.split()]
    if words[0] == "cc1plus":
        words[0] = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    return words


def missing_tool(workload: Workload) -> str | None:
    tools = [(workload.build or workload.run).split()[0]] + ["ld.lld"] * ("lld" in workload.build)
    return next((tool for tool in tools if not shutil.which(tool)), None)


def record(workload: Workload, set_name: str, folder: str, simulator: str, samples: int) -> None:
    """Makes every regime's recording in the folder, unless an earlier call has finished that."""
    finished = os.path.join(folder, "recorded")
    if os.path.exists(finished):
        return
    shutil.rmtree(folder, ignore_errors=True)
    os.makedirs(folder)
    if workload.build:
        subprocess.run([*expand(workload.build, set_name), "-o", "program"], cwd=folder, check=True)
    outputs = [f"--output={regime}.data,{options}" for regime, options in REGIMES.items()]
    subprocess.run([simulator, "--repeat", f"--samples={samples}",
                    f"--interval={workload.interval_us}", *outputs, "--",
                    *expand(workload.run, set_name)],
                   cwd=folder, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                   env={**os.environ, "LC_ALL": "C"})
    open(finished, "w").close()
