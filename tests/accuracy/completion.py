#!/usr/bin/env python3
"""Measure --complete on programs whose stacks outgrow their dumps.

In the rows by dump size the truth is real: a recording with the largest dumps is shortened, and
compared with itself. The other two rows are simulated, with dumps of 8 KiB.
"""
import argparse
import concurrent.futures
import functools
import operator
import os
import pickle
import sys
import tempfile
from typing import NamedTuple

import elf
import survey
import workloads
from readers import output_of, perf_samples, read_with_perf
from stacks import Frame, Key, Stack, frame_at, read_truth, selector
from workloads import Workload

EDIT = os.path.join(os.path.dirname(workloads.FIXTURES), "recordings", "edit.py")
SIZES = {"8k": 8192, "2k": 2048}
SIMULATED = ["one-step", "ibs-address"]
LEAST_CUT = 10
DEEP = ("clang", "sqlite", "bash", "cc1plus", "python", "cmake", "cppcheck", "xsltproc", "z3",
        "graphviz", "rexx", "dash", "disassembler")
CLEARS_RBP = b"\x31\xed"


def candidates(programs: list[Workload]) -> list[Workload]:
    return [one for one in programs
            if (one.dump > 8192 or one.name in DEEP) and not one.needs_resolve]


SETS = {
    "tune": candidates(workloads.SETS["tune"] + sum(survey.ROUNDS[:5], [])),
    "validation": [*candidates(workloads.SETS["validation"] + sum(survey.ROUNDS[5:], [])),
                   Workload("rustc", "rustc --edition 2021 --emit obj @/planner.rs -o program",
                            fixtures=os.path.join(workloads.FIXTURES, "validation"))],
}


class Row(NamedTuple):
    """Percentages of the samples whose true stack is known down to its root."""
    program: str
    samples: int
    cut: float
    whole: float
    false: float


@functools.cache
def is_root(frame: Frame) -> bool:
    """The ABI has the first frame of a process or a thread clear RBP."""
    binary = elf.load(frame.path)
    return binary is not None and (0 <= frame.address - binary.entry < 64
                                   or CLEARS_RBP in binary.code_before(frame.address, 24))


def read_stacks(path: str) -> dict[Key, Stack]:
    return {key: tuple(filter(None, (frame_at(*frame) for frame in frames)))
            for key, frames in perf_samples(path)}


def record_real(workload: Workload, folder: str, tool: str) -> dict[Key, Stack]:
    kept = os.path.join(folder, "real.truth")
    if not os.path.exists(kept):
        workloads.record_on_clock(workload, folder, "full", "-F 3000 --call-graph dwarf,65528")
        full = os.path.join(folder, "full")
        for name, size in SIZES.items():
            output_of([sys.executable, "-B", EDIT, full, f"{folder}/{name}.data", f"--dump={size}"])
        output_of([tool, "-qf", "--resolve", full, "-o", f"{full}.resolved"])
        os.remove(full)
        with open(kept, "wb") as new:
            pickle.dump(read_stacks(f"{full}.resolved"), new)
    with open(kept, "rb") as file:
        stacks: dict[Key, Stack] = pickle.load(file)
    return stacks


def compare(options: argparse.Namespace, program: str, truths: dict[Key, Stack],
            cut: set[Key], shown: dict[Key, Stack]) -> Row:
    whole = false = 0
    for key, truth in truths.items():
        seen, true = ([frame[:2] for frame in stack] for stack in (shown.get(key, ()), truth))
        is_false = seen != true[:len(seen)]
        whole += seen == true
        false += is_false
        if seen != true and options.list == ("false" if is_false else "short"):
            at = next((i for i, pair in enumerate(zip(seen, true)) if pair[0] != pair[1]),
                      min(len(seen), len(true)))
            print(f"{program} {selector(key)} at {at} of {len(true)}:", *truth[at - 1:at + 1],
                  "shown", *shown.get(key, ())[at:at + 1])
    return Row(program, len(truths), *(100 * count / max(len(truths), 1)
                                       for count in (len(cut & truths.keys()), whole, false)))


def measure(options: argparse.Namespace, workload: Workload) -> dict[str, Row]:
    folder = os.path.abspath(os.path.join(options.corpus, "completion", workload.name))
    workloads.record(workload._replace(dump=8192), folder, options.simulator, 1500, SIMULATED)
    real = record_real(workload, folder, options.tool)
    rows = {}
    for name in options.rows.split(","):
        with tempfile.NamedTemporaryFile() as output:
            def run(option: str) -> str:
                output_of([options.tool, "-qf", option, "--buildid-dir", f"{folder}/.debug",
                           f"{folder}/{name}.data", "-o", output.name])
                return output.name

            if name in SIZES:
                truths = {key: stack for key, stack in real.items() if stack and is_root(stack[-1])}
                cut = {key for key, stack in read_stacks(run("--resolve")).items()
                       if len(stack) < len(real[key])}
                shown = read_stacks(run("--complete"))
            else:
                known = read_truth(f"{folder}/{name}.data.truth")
                truths = {key: one.stack for key, one in known.items() if one.has_cfi}
                cut = {key for key, one in known.items() if not one.reaches_root}
                shown = read_with_perf(run("--complete"), known)
        rows[name] = compare(options, workload.name, truths, cut, shown)
    return rows


def with_cut_stacks(rows: list[Row]) -> list[Row]:
    return sorted((row for row in rows if row.cut >= LEAST_CUT), key=lambda row: row.whole)


def total(rows: list[Row]) -> Row:
    _, counts, *columns = zip(*rows)
    return Row(f"all {len(rows)}", sum(counts),
               *(sum(map(operator.mul, counts, column)) / sum(counts) for column in columns))


def print_table(name: str, rows: list[Row]) -> None:
    print(f"{name:24} samples    cut  whole  false")
    for row in [*rows, total(rows)] if rows else []:
        print(f"{row.program:24} {row.samples:7} {row.cut:6.1f} {row.whole:6.1f} {row.false:6.2f}")


def parse_options(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = workloads.parser_for(__doc__)
    add = parser.add_argument
    add("-s", "--set", choices=SETS, default="validation")
    add("-r", "--rows", default=",".join([*SIZES, *SIMULATED]))
    add("-p", "--programs", default="", help="their names, separated by commas")
    add("-l", "--list", choices=("short", "false"), help="list those samples")
    return parser.parse_args(arguments)


def measure_all(options: argparse.Namespace) -> dict[str, list[Row]]:
    programs = [one for one in SETS[options.set] if not workloads.missing_tool(one)
                and (not options.programs or one.name in options.programs.split(","))]
    with concurrent.futures.ProcessPoolExecutor() as pool:
        results = list(pool.map(functools.partial(measure, options), programs))
    return {name: with_cut_stacks([rows[name] for rows in results])
            for name in options.rows.split(",")}


def main() -> None:
    for name, rows in measure_all(parse_options()).items():
        print_table(name, rows)


if __name__ == "__main__":
    main()
