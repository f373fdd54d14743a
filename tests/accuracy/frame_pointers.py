#!/usr/bin/env python3
"""Measure the repair of chains, as perf record -g makes them, in programs with frame pointers.

On the clock the truth is real: RBP is walked through the dumps of a recording, and the chains are
compared with those dumps' DWARF unwinding. The other regimes are simulated.
"""
import argparse
import concurrent.futures
import functools
import itertools
import os
import sys
import tempfile

import completion
import elf
import grades
import tables
import workloads
from readers import output_of, read_with_perf
from results import Comparison, Result
from stacks import Key, Space, Stack, Truth, read_truth
from workloads import FRAME_POINTERS, Workload

REGIMES = ["clock-g", *workloads.CHAIN_REGIMES]
SAMPLES = 4000
SOME = "-fno-omit-frame-pointer"
RUSTC = "rustc --edition 2021 -C force-frame-pointers=yes"
GO = "CGO_ENABLED=0 go build -o program"


def built(name: str, command: str) -> Workload:
    return Workload(name, build=command + " -o program" * (GO not in command), dump=32768,
                    fixtures=workloads.FIXTURES)


SETS = {
    "tune": [
        built("interpreter-gcc-O2", f"g++ -std=c++17 -O2 {SOME} @/tune/interpreter.cpp"),
        built("interpreter-clang-O0", "clang++ -std=c++17 -O0 @/tune/interpreter.cpp"),
        built("raytracer-clang", f"clang++ -std=c++17 -O2 {FRAME_POINTERS} @/tune/raytracer.cpp"),
        built("parser-gcc", f"g++ -O2 {FRAME_POINTERS} @/survey/parser.cpp"),
        built("documents-rust", f"{RUSTC} -O @/tune/documents.rs"),
        built("indexer-gcc", f"gcc -D_GNU_SOURCE -O2 {SOME} -pthread @/tune/indexer.c"),
        built("table-gcc", f"gcc -O2 {SOME} @/cases/table.c"),
        built("server-go", f"{GO} @/survey/server.go"),
    ],
    "validation": [
        built("btree-gcc", f"gcc -O2 {FRAME_POINTERS} @/validation/btree.c"),
        built("packer-gcc", f"gcc -O2 {SOME} @/validation/packer.c"),
        built("router-gcc", f"gcc -O2 {SOME} @/validation/router.c"),
        built("solvers-clang", f"clang -D_GNU_SOURCE -O2 {SOME} -pthread @/validation/solvers.c"),
        built("algebra-gcc", f"g++ -std=c++17 -O2 {FRAME_POINTERS} @/validation/algebra.cpp"),
        built("queries-gcc-O0", "g++ -std=c++17 -O0 @/validation/queries.cpp"),
        built("circuit-clang", f"clang++ -std=c++17 -O2 {SOME} -momit-leaf-frame-pointer "
                               "@/validation/circuit.cpp"),
        built("planner-rust", f"{RUSTC} -O @/validation/planner.rs"),
        built("spelling-rust", f"{RUSTC} -O @/validation/spelling.rs"),
        built("exchange-go", f"{GO} @/validation/exchange.go"),
        built("archive-go", f"{GO} @/validation/archive.go"),
    ],
}


def within(stack: Stack, program: str) -> Stack:
    return tuple(itertools.takewhile(lambda frame: frame.path == program, stack))


def has_frame_pointers(stack: Stack, program: str) -> bool:
    """All of it is in the program, but for the libraries' start of a process or a thread."""
    own = within(stack, program)
    if own == stack:
        return bool(own) and own[-1].name().startswith("runtime.goexit")
    return (bool(own) and completion.is_root(stack[-1])
            and all(frame.path != program for frame in stack[len(own):-1]))


def real_truths(workload: Workload, folder: str, tool: str) -> dict[Key, Truth]:
    dumps, resolved = f"{folder}/dumps", f"{folder}/resolved"
    if not os.path.exists(resolved):
        workloads.record_on_clock(workload, folder, dumps,
                                  f"-F {SAMPLES} --call-graph dwarf,{workload.dump}")
        output_of([sys.executable, "-B", completion.EDIT, dumps, f"{folder}/clock-g.data",
                   "--edit=walked"])
        output_of([tool, "-qf", "--resolve", dumps, "-o", resolved])
        os.remove(dumps)
    return {key: Truth(Space(), 0, len(stack), stack, "0", True)
            for key, stack in completion.read_stacks(resolved).items()}


def record(corpus: str, simulator: str, workload: Workload) -> str:
    """Returns the folder of its simulated recordings."""
    folder = os.path.abspath(os.path.join(corpus, "frame-pointers", workload.name))
    workloads.record(workload, folder, simulator, SAMPLES, list(workloads.CHAIN_REGIMES))
    return folder


def measure(options: argparse.Namespace, workload: Workload) -> list[Result]:
    folder = record(options.corpus, options.simulator, workload)
    program, results = f"{folder}/program", []
    for regime in options.regimes.split(","):
        recording = f"{folder}/{regime}.data"
        known = (read_truth(f"{recording}.truth") if regime in workloads.CHAIN_REGIMES
                 else real_truths(workload, folder, options.tool))
        truths = {key: one._replace(stack=own, needed=len(own)) for key, one in known.items()
                  if has_frame_pointers(one.stack, program) for own in [within(one.stack, program)]}
        with tempfile.TemporaryDirectory() as scratch:
            output_of([options.tool, "-q", "--realign", "--buildid-dir", f"{folder}/.debug",
                       recording, "-o", f"{scratch}/out", "--sample-log", f"{scratch}/log"])
            before, after = ({key: within(stack, program)
                              for key, stack in read_with_perf(path, truths).items()}
                             for path in (recording, f"{scratch}/out"))
            results.append(Comparison(truths, before, after, grades.read_verdicts(f"{scratch}/log"))
                           .result(workload.name, regime, set(options.list.split(",")), 5))
    return results


def parse_options(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = workloads.parser_for(__doc__)
    add = parser.add_argument
    add("-s", "--set", choices=SETS, default="validation")
    add("-r", "--regimes", default=",".join(REGIMES))
    add("-p", "--programs", default="", help="their names, separated by commas")
    add("-l", "--list", default="", metavar="CLASSES", help="list those misses, as accuracy.py")
    return parser.parse_args(arguments)


def measure_all(options: argparse.Namespace) -> list[Result]:
    programs = [one for one in SETS[options.set] if not workloads.missing_tool(one)
                and (not options.programs or one.name in options.programs.split(","))]
    with concurrent.futures.ProcessPoolExecutor() as pool:
        return sum(pool.map(functools.partial(measure, options), programs), [])


def main() -> None:
    results = measure_all(parse_options())
    print(elf.demangle("".join(f"{miss}\n" for one in results for miss in one.misses)), end="")
    tables.print_all(results)


if __name__ == "__main__":
    main()
