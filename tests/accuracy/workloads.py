"""The programs that accuracy is measured on, and how they are built and recorded.

Choices in the repair may be made by looking at the "tune" set only. Figures are quoted from the
"validation" set, which shares no program and no source file with it.
"""
import argparse
import os
import re
import shlex
import shutil
import subprocess
from typing import NamedTuple

FIXTURES = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "fixtures")
FOR_EVER = "1000000000"
FRAME_POINTERS = "-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer"

# The simulator's options for each regime's recording.
REGIMES = {
    "one-step": "intel-c",
    "long": "long",
    "late-bytes": "late-bytes",
    "ibs": "ibs",
    "ibs-pipe": "ibs,container=pipe",
    "ibs-address": "ibs,address",
    "ibs-new": "ibs-new",
    "ibs-new-address": "ibs-new,address",
    "zen4-address": "zen4,address",
    "ibs-raw": "ibs,raw",
    "ibs-timed": "ibs-timed,address",
    "zen4-timed": "zen4-timed,address",
}
CHAIN_REGIMES = {"pebs-g": "intel-c,graph=fp", "zen3-g": "ibs,graph=fp", "zen4-g": "zen4,graph=fp"}
# For the survey and the large recordings, of which all regimes would take too much room.
MAIN_REGIMES = ["one-step", "ibs", "ibs-address", "zen4-address", "zen4-timed"]
# A third of a second at perf's usual rate, and more than a training set holds.
SMALL, LARGE = 1500, 10000


class Workload(NamedTuple):
    """Both commands are the shell's, and @ stands for the folder of its fixtures."""
    name: str
    run: str = f"./program {FOR_EVER}"
    build: str = ""
    sampling: str = ""  # the simulator's options
    dump: int = 8192
    # perf cannot unwind it, so hotspot reads the recording, and perf the output of --resolve.
    needs_resolve: bool = False
    fixtures: str = ""


def with_fixtures(folder: str, programs: list[Workload]) -> list[Workload]:
    return [one._replace(fixtures=os.path.join(FIXTURES, folder)) for one in programs]


SETS = {
    "tune": with_fixtures("tune", [
        Workload("lua", "lua5.4 @/mixed.lua"),
        Workload("bash", "bash @/mixed.bash"),
        Workload("perl", "perl @/mixed.pl"),
        Workload("sqlite", "sqlite3 -init @/orders.sql :memory: .quit"),
        Workload("clang", "clang++ -std=c++17 -O2 -S -o /dev/null @/interpreter.cpp",
                 sampling="--interval 2000"),
        Workload("interpreter-gcc-O2", build="g++ -std=c++17 -O2 @/interpreter.cpp -o program"),
        Workload("interpreter-clang-O0",
                 build="clang++ -std=c++17 -O0 @/interpreter.cpp -o program"),
        Workload("raytracer-clang-fp-lld",
                 build=f"clang++ -std=c++17 -O2 {FRAME_POINTERS} -fuse-ld=lld @/raytracer.cpp"
                 " -o program"),
        Workload("raytracer-gcc-O2", build="g++ -std=c++17 -O2 -no-pie @/raytracer.cpp -o program"),
        Workload("documents-rust", build="rustc --edition 2021 -O @/documents.rs -o program"),
        Workload("indexer-threads-gcc-fp",
                 build=f"gcc -D_GNU_SOURCE -O2 {FRAME_POINTERS} -pthread @/indexer.c -o program"),
    ]),
    "validation": with_fixtures("validation", [
        Workload("gawk", "gawk -f @/report.awk"),
        Workload("python", "/usr/bin/python3 @/library.py"),
        Workload("tcl", "tclsh @/inventory.tcl"),
        Workload("jq", "jq -n -f @/census.jq"),
        # Not through g++: perf 6.1 keeps a process's maps across exec, and cannot unwind through a
        # library whose old mapping happens to lie below its new one.
        Workload("cc1plus", "$(g++ -print-prog-name=cc1plus) -quiet -fpreprocessed -std=c++17 -O2"
                 " program -o /dev/null",
                 build="g++ -std=c++17 -E @/queries.cpp -o program", sampling="--interval 2000"),
        Workload("algebra-clang-O2-lld",
                 build="clang++ -std=c++17 -O2 -fuse-ld=lld @/algebra.cpp -o program"),
        Workload("algebra-gcc-fp",
                 build=f"g++ -std=c++17 -O2 {FRAME_POINTERS} @/algebra.cpp -o program"),
        Workload("queries-gcc-O0", build="g++ -std=c++17 -O0 @/queries.cpp -o program"),
        Workload("queries-gcc-O2", build="g++ -std=c++17 -O2 @/queries.cpp -o program"),
        Workload("planner-rust", build="rustc --edition 2021 -O @/planner.rs -o program"),
        Workload("solvers-threads-clang",
                 build="clang -D_GNU_SOURCE -O2 -pthread @/solvers.c -o program"),
    ]),
}


def missing_tool(workload: Workload) -> str | None:
    """The first word of a command, past any variables, that is not on PATH."""
    tools = re.findall(r"(?:^|&& )(?:\w+=\S* )*([\w/][^\s=]*)(?!\S)",
                       f"{workload.run} && {workload.build}")
    tools += ["ld.lld"] * ("lld" in workload.build)
    return next((tool for tool in tools if not shutil.which(tool)), None)


def run_in(workload: Workload, folder: str, command: str) -> None:
    done = subprocess.run(command.replace("@", shlex.quote(workload.fixtures)),
                          shell=True, cwd=folder, env={**os.environ, "LC_ALL": "C"},
                          stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE)
    if done.returncode:
        raise SystemExit(f"{workload.name}: {command} failed:\n"
                         + done.stderr.decode(errors="replace")[-2000:])


def record_on_clock(workload: Workload, folder: str, output: str, options: str) -> None:
    """With the real perf, for a second."""
    loop = shlex.quote(f"while :; do {workload.run}; done".replace("@", workload.fixtures))
    run_in(workload, folder, f"perf record -q -N -m 32M -o {output} -e cpu-clock:u {options} "
                             f"-- timeout 1 sh -c {loop}; test -s {output}")


def record(workload: Workload, folder: str, simulator: str, samples: int,
           regimes: list[str]) -> None:
    """Makes those regimes' recordings in the folder, unless an earlier call has finished them."""
    finished = os.path.join(folder, "recorded")
    if not os.path.exists(finished):
        shutil.rmtree(folder, ignore_errors=True)
        os.makedirs(folder)
        run_in(workload, folder, workload.build)
    regimes = [one for one in regimes if not os.path.exists(f"{folder}/{one}.data")]
    if not regimes:
        return
    if os.path.exists(finished):
        os.remove(finished)
    variables = re.findall(r"^(?:\w+=\S* )*", workload.run)[0]
    outputs = " ".join(f"-o {regime}.data,{(REGIMES | CHAIN_REGIMES)[regime]},dump={workload.dump}"
                       for regime in regimes)
    run_in(workload, folder,
           f"{variables}{shlex.quote(simulator)} --repeat --unscored --buildid-dir .debug "
           f"--samples {samples} {workload.sampling} {outputs} -- "
           + workload.run[len(variables):])
    open(finished, "w").close()


def absolute(path: str) -> str:
    return os.path.abspath(path)


def parser_for(description: str | None) -> argparse.ArgumentParser:
    """With the options of every script that records a corpus and repairs it."""
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--corpus", default="corpus", help="where recordings are kept; missing ones are made")
    add("--tool", default="./pebs-fixup", type=absolute)
    add("--simulator", default="./skidsim", type=absolute)
    return parser
