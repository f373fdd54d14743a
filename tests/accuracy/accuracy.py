#!/usr/bin/env python3
"""Measure pebs-fixup on simulated recordings of real programs. Options after -- go to it."""
import argparse
import concurrent.futures
import dataclasses
import fnmatch
import hashlib
import json
import os
import pickle
import signal
import sys
import tempfile
from typing import Any, Iterator, NamedTuple

import elf
import grades
import kept
import misses
import survey
import tables
import workloads
from profiles import grade_ranges
from readers import READERS, output_of
from results import Comparison, Result
from stacks import Key, Stack, Truth, read_truth

SETS = {**workloads.SETS, "survey": survey.SURVEY}


class Repair(NamedTuple):
    shown: dict[Key, Stack]
    verdicts: dict[Key, grades.Verdict]
    report: dict[str, Any]


@dataclasses.dataclass
class Job:
    options: argparse.Namespace
    workload: workloads.Workload
    folder: str
    regime: str

    @property
    def recording(self) -> str:
        return os.path.join(self.folder, f"{self.regime}.data")

    def show(self, path: str, slot: str, reader: str,
             truths: dict[Key, Truth]) -> dict[Key, Stack]:
        """The reader takes most of the time, so its answer is kept until the file changes."""
        with open(path, "rb") as file:
            digest = hashlib.sha1(file.read()).digest()
        cache = f"{self.recording}.{slot}"
        if os.path.exists(cache):
            with open(cache, "rb") as file:
                if file.read(len(digest)) == digest:
                    stacks: dict[Key, Stack] = pickle.load(file)
                    return stacks
        stacks = READERS[reader](path, truths)
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as new:
            new.write(digest + pickle.dumps(stacks))
        os.replace(new.name, cache)
        return stacks

    def repair(self, truths: dict[Key, Truth]) -> Repair:
        needed = (["--realign"] * self.regime.startswith(("ibs-new", kept.REGIME))
                  + ["--resolve"] * self.workload.needs_resolve)
        with tempfile.TemporaryDirectory() as scratch:
            output, log, report = (os.path.join(scratch, name) for name in ("out", "log", "report"))
            arguments = [self.options.tool, "-q", "--sample-log", log, "--top=1000", "--json",
                         report, *needed, *self.options.tool_options]
            if self.regime.endswith("-pipe"):
                # Through a real pipe, or the tool could seek.
                output_of(["sh", "-c", 'in=$1 out=$2; shift 2; cat "$in" | "$@" - -o - >"$out"',
                           "sh", self.recording, output, *arguments])
            else:
                output_of([*arguments, self.recording, "-o", output])
            with open(report) as file:
                return Repair(self.show(output, "after", "perf", truths), grades.read_verdicts(log),
                              json.load(file))

    def run(self) -> Result:
        """In code without CFI only the few samples that were stepped into it have a truth. They
        are no fair draw of it, so they go unscored like the rest."""
        truths = {key: truth for key, truth in read_truth(f"{self.recording}.truth").items()
                  if truth.has_cfi}
        reader = "perfparser" if self.workload.needs_resolve else "perf"
        recorded = self.show(self.recording, "before", reader, truths)
        shown, verdicts, report = self.repair(truths)
        result = Comparison(truths, recorded, shown, verdicts).result(
            self.workload.name, self.regime, set(self.options.list.split(",")), self.options.frames)
        return dataclasses.replace(result, ranges=grade_ranges(report, truths))


def run_jobs(jobs: list[Job]) -> list[Result]:
    """One program's jobs run in one process, which then reads its binaries once."""
    os.environ["HOME"] = jobs[0].folder  # for the vdso in its .debug
    return [job.run() for job in jobs]


class Corpus(NamedTuple):
    """Where recordings are kept; missing ones are made."""
    folder: str
    simulator: str

    def record(self, name: str, workload: workloads.Workload, samples: int) -> str:
        folder = os.path.abspath(os.path.join(self.folder, f"{name}-{samples}", workload.name))
        workloads.record(workload, folder, os.path.abspath(self.simulator), samples,
                         regimes_of(name, samples))
        return folder


def regimes_of(name: str, samples: int) -> list[str]:
    has_all = name in workloads.SETS and samples <= workloads.SMALL
    return list(workloads.REGIMES) if has_all else workloads.MAIN_REGIMES


def parse_options(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = workloads.parser_for(__doc__)
    add = parser.add_argument
    add("-n", "--samples", type=int, default=workloads.SMALL, help="in each recording")
    add("-s", "--set", choices=SETS, default="validation")
    add("-r", "--regimes", default="", help="some of " + ",".join(workloads.REGIMES))
    add("-p", "--programs", default="", help="parts of their names, separated by commas")
    add("-l", "--list", nargs="?", const="short,false", default="", metavar="CLASSES",
        help=f"list the samples that are not right, or those of {','.join(misses.CLASSES)}")
    add("--frames", type=int, default=6, help="of each listed stack; 0 for a line a sample")
    add("--round", type=int, help="only this round of the survey")
    add("-k", "--kept", nargs="+", default=[], metavar="DIR",
        help="in place of a set: folders from pebs-perf selftest --keep")
    add("-j", "--jobs", type=int, default=os.cpu_count())
    add("tool_options", nargs="*", help=argparse.SUPPRESS)
    options = parser.parse_args(arguments)
    recorded = regimes_of(options.set, options.samples)
    options.regimes = options.regimes.split(",") if options.regimes else recorded
    for regime in options.regimes:
        if regime not in recorded:
            parser.error(f"that set has no regime {regime} at that size")
    if options.round is not None and not 0 < options.round <= len(survey.ROUNDS):
        parser.error(f"the survey has {len(survey.ROUNDS)} rounds")
    return options


def plan(options: argparse.Namespace) -> Iterator[list[Job]]:
    corpus = Corpus(options.corpus, options.simulator)
    if options.kept:
        yield from ([Job(options, workloads.Workload(one), kept.adopt(one, options.corpus),
                         kept.REGIME)]
                    for one in options.kept)
        return
    for workload in survey.ROUNDS[options.round - 1] if options.round else SETS[options.set]:
        if not any(fnmatch.fnmatch(workload.name, f"*{part}*")
                   for part in options.programs.split(",")):
            continue
        if tool := workloads.missing_tool(workload):
            print(f"skipping {workload.name}: {tool} is not installed", file=sys.stderr)
            continue
        folder = corpus.record(options.set, workload, options.samples)
        yield [Job(options, workload, folder, regime) for regime in options.regimes]


def measure(options: argparse.Namespace) -> list[Result]:
    os.environ.pop("DEBUGINFOD_URLS", None)
    with concurrent.futures.ProcessPoolExecutor(options.jobs) as pool:
        results = [result for some in pool.map(run_jobs, plan(options)) for result in some]
    if not results:
        raise SystemExit("no program matches")
    return results


def main() -> None:
    options = parse_options()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    results = measure(options)
    for result in results:
        if result.misses:
            print(f"== {options.corpus}/{options.set}-{options.samples}/{result.program}/"
                  f"{result.regime}.data")
            print(elf.demangle("\n".join(result.misses)))
    tables.print_all(results)


if __name__ == "__main__":
    main()
