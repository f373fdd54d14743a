#!/usr/bin/env python3
"""Hold the repair to its goals on generated programs, and shrink those on which it misses one."""
import argparse
import concurrent.futures
import functools
import multiprocessing
import os
import shutil
from typing import Iterator, NamedTuple

import accuracy
import generator
import tables
import workloads
from generator import Program
from results import Result

REGIMES = ["one-step", "ibs-address", "zen4-address", "ibs-timed", "zen4-timed"]
# In points.
MOST_CHILDREN_ERROR, MOST_OVERRATED, MOST_HARMED = 2, 4, 0.5
MOST_OUTSIDE, MOST_FALSE_COMPLETED = 1, 1


class Trial(NamedTuple):
    """One program in one regime."""
    plain: Result
    completed: Result

    def excesses(self) -> dict[str, tuple[float, float]]:
        """Each figure, with its limit."""
        plain, completed = self.plain.after.figures(), self.completed.after.tally
        tally = self.plain.after.tally
        return {
            "Children error": (plain["children_error"] or 0, MOST_CHILDREN_ERROR),
            "expected right off": (abs(self.plain.overconfidence), MOST_OVERRATED),
            "harmed": (tally.percent("harmed"), MOST_HARMED),
            "outside its range": (max((one.outside for one in self.plain.ranges), default=0),
                                  MOST_OUTSIDE),
            "false by `--complete`": (completed.percent("false") - tally.percent("false"),
                                      MOST_FALSE_COMPLETED),
        }


def findings(trials: list[Trial]) -> dict[str, str]:
    """For each goal that is missed, the worst regime."""
    worst = {goal: max((trial.excesses()[goal], trial.plain.regime) for trial in trials)
             for goal in trials[0].excesses()}
    return {goal: f"{value:.1f} in {regime}" for goal, ((value, limit), regime) in worst.items()
            if value > limit}


def try_program(options: argparse.Namespace, program: Program) -> list[Trial]:
    workload = generator.write(program, options.corpus)._replace(sampling=options.sampling)
    folder = os.path.join(workload.fixtures, str(options.samples))
    workloads.record(workload, folder, options.simulator, options.samples,
                     options.regimes)

    def run(*more: str) -> list[Result]:
        chosen = accuracy.parse_options(["--tool", options.tool, "--", *more])
        return accuracy.run_jobs([accuracy.Job(chosen, workload, folder, regime)
                                  for regime in options.regimes])

    plain, completed = run(), run("--complete")
    if not options.keep:
        shutil.rmtree(folder)
    return list(map(Trial, plain, completed))


def shrink(options: argparse.Namespace, program: Program, goals: set[str]) -> Program:
    """Takes things away for as long as one of those goals is still missed."""
    return next((shrink(options, simpler, goals) for simpler in generator.simpler(program)
                 if goals & findings(try_program(options, simpler)).keys()), program)


def parse_options(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = workloads.parser_for(__doc__)
    add = parser.add_argument
    add("--sampling", default=generator.SAMPLING, help="the simulator's options")
    add("-n", "--samples", type=int, default=workloads.LARGE)
    add("-r", "--regimes", type=lambda text: text.split(","), default=REGIMES)
    add("-k", "--keep", action="store_true", help="keep the recordings, and use them again")
    add("--shrink", action="store_true", help="each program that misses a goal")
    add("seeds", nargs="*", type=int, default=generator.REPORTED_SEEDS)
    return parser.parse_args(arguments)


def take_cpu(free: "multiprocessing.Queue[int]") -> None:
    """The simulator stays on the CPU that it starts on, and two must not share one."""
    os.sched_setaffinity(0, {free.get()})


def try_all(options: argparse.Namespace) -> Iterator[tuple[int, list[Trial]]]:
    cpus = os.sched_getaffinity(0)
    free: multiprocessing.Queue[int] = multiprocessing.Queue()
    for cpu in cpus:
        free.put(cpu)
    with concurrent.futures.ProcessPoolExecutor(len(cpus), None, take_cpu, (free,)) as pool:
        yield from zip(options.seeds, pool.map(functools.partial(try_program, options),
                                               map(generator.program_of, options.seeds)))


def main() -> None:
    options = parse_options()
    everything = []
    for seed, trials in try_all(options):
        program, found = generator.program_of(seed), findings(trials)
        everything += trials
        print(f"seed {seed}: {program}", *(f"  {goal}: {text}" for goal, text in found.items()),
              sep="\n", flush=True)
        if found:
            program = shrink(options, program, set(found)) if options.shrink else program
            print(f"  {generator.write(program, options.corpus).fixtures}/program.cpp ({program})")
    for regime in options.regimes:
        whole = tables.total([one.plain for one in everything if one.plain.regime == regime])
        print(f"{regime}: {whole.after.tally.percent('right'):.1f}% right, "
              f"{whole.expected_right:.1f}% expected; "
              "{}% of ranges hold, {} miss by over a point; median width {}"
              .format(*tables.range_figures(whole.ranges)))
    raise SystemExit(bool(findings(everything)))


if __name__ == "__main__":
    main()
