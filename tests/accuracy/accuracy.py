#!/usr/bin/env python3
"""Measure pebs-fixup on simulated recordings of real programs. Options after -- go to it."""
import argparse
import concurrent.futures
import dataclasses
import fnmatch
import hashlib
import os
import pickle
import signal
import sys
import tempfile
from typing import Iterator

import elf
import grades
import misses
import tables
import workloads
from readers import output_of, read_with_perf
from stacks import Key, Stack, Truth, read_truth
from tables import Result

DEFAULT_REGIMES = "one-step,long,late-bytes,ibs,ibs-pipe,ibs-address,ibs-new"


@dataclasses.dataclass
class Job:
    options: argparse.Namespace
    folder: str
    regime: str

    @property
    def recording(self) -> str:
        return os.path.join(self.folder, f"{self.regime}.data")

    def show(self, path: str, slot: str, truths: dict[Key, Truth]) -> dict[Key, Stack]:
        """perf takes most of the time, so its answer is kept while the file stays the same."""
        with open(path, "rb") as file:
            digest = hashlib.sha1(file.read()).digest()
        cache = f"{self.recording}.{slot}"
        if os.path.exists(cache):
            with open(cache, "rb") as file:
                if file.read(len(digest)) == digest:
                    stacks: dict[Key, Stack] = pickle.load(file)
                    return stacks
        stacks = read_with_perf(path, truths)
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as new:
            new.write(digest + pickle.dumps(stacks))
        os.replace(new.name, cache)
        return stacks

    def repair(self, slot: str, truths: dict[Key, Truth],
               *extra: str) -> tuple[dict[Key, Stack], dict[Key, grades.Verdict]]:
        realign = ["--realign"] * (self.regime == "ibs-new")
        with tempfile.TemporaryDirectory() as scratch:
            output, log = os.path.join(scratch, "out.data"), os.path.join(scratch, "log")
            arguments = [self.options.tool, "-q", "--sample-log", log, *realign,
                         *self.options.tool_options, *extra]
            if self.regime.endswith("-pipe"):
                # Through a real pipe, or the tool could seek.
                output_of(["sh", "-c", 'in=$1 out=$2; shift 2; cat "$in" | "$@" - -o - >"$out"',
                           "sh", self.recording, output, *arguments])
            else:
                output_of([*arguments, self.recording, "-o", output])
            return self.show(output, slot, truths), grades.read_verdicts(log)

    def run(self) -> Result:
        truths = read_truth(f"{self.recording}.truth")
        recorded = self.show(self.recording, "before", truths)
        before = grades.grade_all(recorded, truths)
        shown, verdicts = (recorded, {}) if self.options.no_repair else self.repair("after", truths)
        after = grades.grade_all(shown, truths)
        result = Result(os.path.basename(self.folder), self.regime, grades.Tally.of(before),
                        grades.Tally.of(after, before), grades.calibration(after, verdicts))
        if self.options.list:
            for key, truth in truths.items():
                classes = misses.classes_of(before[key], after[key])
                if set(classes) & set(self.options.list.split(",")):
                    result.misses.append(misses.describe(
                        key, classes, truth, shown.get(key, ()), verdicts.get(key),
                        self.options.frames))
        true = {key: truth.stack[:truth.reach] for key, truth in truths.items()}
        result.entry_shares = [grades.entry_share(stacks, truths)
                               for stacks in (true, recorded, shown)]
        if self.regime == "ibs" and not (self.options.quick or self.options.no_repair):
            guessed, _ = self.repair("guess", truths, "--broken=guess")
            result.worst_share = grades.worst_share_error(guessed, truths)
        return result


def run_jobs(jobs: list[Job]) -> list[Result]:
    """One program's jobs run in one process, which then reads its binaries once."""
    return [job.run() for job in jobs]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--corpus", default="corpus", help="where recordings are kept; missing ones are made")
    add("--tool", default="./pebs-fixup")
    add("--simulator", default="./skidsim")
    add("--samples", type=int, default=1500, help="in each new recording")
    add("-s", "--set", choices=workloads.SETS, default="held-out")
    add("-r", "--regimes", default=DEFAULT_REGIMES, help="of " + ",".join(workloads.REGIMES))
    add("-p", "--programs", default="", help="parts of their names, separated by commas")
    add("-l", "--list", nargs="?", const="short,false", metavar="CLASSES",
        help=f"list the samples that are not right, or those of {','.join(misses.CLASSES)}")
    add("--frames", type=int, default=6, help="of each listed stack; 0 for a line a sample")
    add("-q", "--quick", action="store_true", help="skip the run with --broken=guess")
    add("--no-repair", action="store_true", help="score the recordings as they are")
    add("-j", "--jobs", type=int, default=os.cpu_count())
    add("tool_options", nargs="*", help=argparse.SUPPRESS)
    options = parser.parse_args()
    for regime in options.regimes.split(","):
        if regime not in workloads.REGIMES:
            parser.error(f"there is no regime {regime}")
    return options


def plan(options: argparse.Namespace) -> Iterator[list[Job]]:
    for workload in workloads.SETS[options.set]:
        if not any(fnmatch.fnmatch(workload.name, f"*{part}*")
                   for part in options.programs.split(",")):
            continue
        if tool := workloads.missing_tool(workload):
            print(f"skipping {workload.name}: {tool} is not installed", file=sys.stderr)
            continue
        folder = os.path.abspath(os.path.join(options.corpus, options.set, workload.name))
        workloads.record(workload, options.set, folder, os.path.abspath(options.simulator),
                         options.samples)
        yield [Job(options, folder, regime) for regime in options.regimes.split(",")]


def main() -> None:
    options = parse_options()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.environ.pop("DEBUGINFOD_URLS", None)
    programs = list(plan(options))
    if not programs:
        raise SystemExit("no program matches")
    with concurrent.futures.ProcessPoolExecutor(options.jobs) as pool:
        results = [result for some in pool.map(run_jobs, programs) for result in some]
    for result in results:
        if result.misses:
            print(f"== {os.path.join(options.corpus, options.set, result.program)}/"
                  f"{result.regime}.data")
            print(elf.demangle("\n".join(result.misses)))
    tables.print_all(results)


if __name__ == "__main__":
    main()
