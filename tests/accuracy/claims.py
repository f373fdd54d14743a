#!/usr/bin/env python3
"""Hold the share of whole stacks that pebs-fixup claims against what each perf shows.

Every program of the survey is recorded by the perf in PATH, on a clock. The perfs that
scripts/test-systems.sh --readers has unpacked read the recordings too.
"""
import argparse
import concurrent.futures
import functools
import glob
import os
import re
import shlex

import survey
import workloads
from shown import Claims, Shown, compare
from workloads import Workload

MOST_ABOVE, MOST_BELOW = 2, 5


def record(workload: Workload, folder: str) -> str:
    """perf stops the program itself, as a shell or a timer above it would leave it old mappings."""
    recording = os.path.join(folder, "clock.data")
    if os.path.exists(recording):
        return recording
    os.makedirs(folder, exist_ok=True)
    workloads.run_in(workload, folder, workload.build)
    variables = re.findall(r"^(?:\w+=\S* )*", workload.run)[0]
    workloads.run_in(workload, folder,
                     f"{variables}timeout -k 20 30 perf record -q -N --no-bpf-event --max-size 4M "
                     f"-F 1000 -e cpu-clock:u --call-graph dwarf -o {shlex.quote(recording)} -- "
                     f"{workload.run[len(variables):]}; test -s {shlex.quote(recording)}")
    return recording


def measure(options: argparse.Namespace, workload: Workload) -> dict[str, Claims]:
    folder = os.path.abspath(os.path.join(options.corpus, "claims", workload.name))
    return compare(options.tool, options.perfs, record(workload, folder))


def columns(sides: list[Shown]) -> str:
    return "".join(f"{figure:7.1f}" for figure in (sides[0].claimed, *(one.whole for one in sides)))


def print_totals(title: str, sides: list[Shown]) -> None:
    above = [one.claimed - one.whole for one in sides]
    print(f"{title}: at most {max(above):.1f} above, over {MOST_ABOVE} in "
          f"{sum(gap > MOST_ABOVE for gap in above)}; over {MOST_BELOW} below in "
          f"{sum(gap < -MOST_BELOW for gap in above)} of {len(sides)}; "
          f"mean shown {sum(one.whole for one in sides) / len(sides):.1f}, at least 95 in "
          f"{sum(one.whole >= 95 for one in sides)}")


def print_table(results: dict[str, dict[str, Claims]]) -> None:
    versions = list(next(iter(results.values())))
    heading = "".join(f"{title[:6]:>7}" for title in ("claim", *versions))
    print(f"{'whole (%)':24}samples |{heading} | --auto{heading} | shortened")
    for name, by_perf in results.items():
        all_perfs = list(by_perf.values())
        print(f"{name:24}{all_perfs[0].samples:7} |{columns([one.before for one in all_perfs])} |"
              f"{'':7}{columns([one.after for one in all_perfs])} | "
              f"{max(one.shortened for one in all_perfs)}")
    for version in versions:
        print_totals(f"perf {version}", [one[version].before for one in results.values()])
        print_totals("  --auto", [one[version].after for one in results.values()])


def parse_options(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--corpus", default="corpus", help="where recordings are kept; missing ones are made")
    add("--tool", default="./pebs-fixup")
    add("--roots", default="roots", help="where the other perfs are")
    add("-p", "--programs", default="", help="their names, separated by commas")
    options = parser.parse_args(arguments)
    options.perfs = ["perf", *sorted(glob.glob(os.path.join(options.roots, "*/shims/perf")))]
    return options


def measure_all(options: argparse.Namespace) -> dict[str, dict[str, Claims]]:
    """By program and perf. A program that ends before its first sample is left out."""
    programs = [one for one in survey.SURVEY if not workloads.missing_tool(one)
                and (not options.programs or one.name in options.programs.split(","))]
    with concurrent.futures.ProcessPoolExecutor() as pool:
        results = pool.map(functools.partial(measure, options), programs)
        return {program.name: by_perf for program, by_perf in zip(programs, results)
                if all(one.samples for one in by_perf.values())}


def main() -> None:
    results = measure_all(parse_options())
    print_table(results)
    raise SystemExit(any(side.claimed > side.whole + MOST_ABOVE for by_perf in results.values()
                         for one in by_perf.values() for side in (one.before, one.after)))


if __name__ == "__main__":
    main()
