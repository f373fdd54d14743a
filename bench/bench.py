#!/usr/bin/env python3
"""Time pebs-fixup against other programs on the same recordings. Options after -- go to it."""
import argparse
import os
import shlex
import subprocess
import tempfile
import time
from typing import NamedTuple

from recordings import WORKLOADS, Store

LONG_RUN_SECONDS = 5
SMALL_MEGABYTES = 10
TIME_GROWTH, MEMORY_GROWTH = 1.1, 1.5  # the first is per unit of input

# In a command, tool is pebs-fixup, $in the recording and $out a file that does not exist yet.
PEERS = {
    "cp": 'cp --reflink=never "$in" "$out"',
    "perf inject": 'perf inject -i "$in" -o "$out"',
    "perf report": 'perf report --no-inline --stdio -i "$in"',
    "zstd": 'zstd -q -d -c "$zst" | zstd -q -1 -o "$out"',
    "cat": 'cat "$in" | cat | cat',
}
FILE_TO_FILE = 'tool "$in" -o "$out"'


class Row(NamedTuple):
    kind: str
    command: str
    goals: dict[str, float | None]  # the greatest ratio to each peer
    most_mebibytes: int


ROWS = {
    "pebs": Row("pebs", FILE_TO_FILE, {"cp": 1.3, "perf inject": 0.5}, 128),
    "ibs": Row("ibs", FILE_TO_FILE, {"perf report": 0.25, "cp": None}, 256),
    "resolve": Row("pebs", 'tool --resolve "$in" -o "$out"', {"cp": 1.5}, 128),
    "zstd": Row("zstd", FILE_TO_FILE, {"zstd": 1.3}, 128),
    "pipe": Row("pipe", 'cat "$in" | tool - -o - | cat', {"cat": 1.5}, 128),
    "small": Row("pebs", FILE_TO_FILE, {"perf report": 1}, 128),
    "small-ibs": Row("ibs", FILE_TO_FILE, {"perf report": 1}, 256),
}


class Case(NamedTuple):
    row: str
    workload: str
    megabytes: int


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def warm_up(path: str) -> None:
    with open(path, "rb", buffering=0) as file:
        while file.read(1 << 20):
            pass


def run_once(command: str, files: dict[str, str], options: argparse.Namespace) -> Cost:
    tool = shlex.join([os.path.abspath(options.tool), "-q", *options.tool_options])
    script = f'tool() {{ command time -f %M -o "$peak" {tool} "$@"; }}; {command}'
    with tempfile.TemporaryDirectory(dir=options.recordings) as scratch:
        peak = os.path.join(scratch, "peak")
        environment = {**os.environ, **files, "out": os.path.join(scratch, "out"), "peak": peak,
                       "DEBUGINFOD_URLS": ""}
        start = time.perf_counter()
        result = subprocess.run(["bash", "-o", "pipefail", "-c", script], env=environment,
                                stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        seconds = time.perf_counter() - start
        if result.returncode:
            raise SystemExit(f"{command} failed on {files['in']}:\n{result.stderr}")
        if not os.path.exists(peak):
            return Cost(seconds, 0)
        with open(peak) as file:
            return Cost(seconds, int(file.read()) / 1024)


def measure(case: Case, store: Store, options: argparse.Namespace) -> dict[str, Cost]:
    """The commands take turns, so that a busy moment is not charged to one of them."""
    row = ROWS[case.row]
    files = {"in": store.path(case.workload, row.kind, case.megabytes)}
    if "zstd" in row.goals:
        files["zst"] = store.zstd_copy(store.path(case.workload, "pebs", case.megabytes))
    for path in files.values():
        warm_up(path)
    commands = {"tool": row.command, **{peer: PEERS[peer] for peer in row.goals}}
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(options.runs):
        for name, command in commands.items():
            if name == "tool" or not costs[name] or costs[name][0].seconds < LONG_RUN_SECONDS:
                costs[name].append(run_once(command, files, options))
    return {name: Cost(min(one.seconds for one in runs), max(one.mebibytes for one in runs))
            for name, runs in costs.items()}


def judged(value: float, limit: float | None) -> str:
    return "" if limit is None else f" ({'within' if value <= limit else 'OVER'} {limit:g})"


def print_case(case: Case, costs: dict[str, Cost], has_goals: bool) -> None:
    row, tool = ROWS[case.row], costs["tool"]
    ratios = {peer: tool.seconds / costs[peer].seconds for peer in row.goals}
    print(f"{case.row:10}{case.workload:12}{case.megabytes:5} MB {tool.seconds:7.3f} s "
          f"{tool.mebibytes:4.0f} MiB{judged(tool.mebibytes, row.most_mebibytes):13}  "
          + ", ".join(f"{ratio:.2f} x {peer} [{costs[peer].seconds:.3f} s]"
                      + judged(ratio, row.goals[peer] if has_goals else None)
                      for peer, ratio in ratios.items()), flush=True)


def print_scaling(results: dict[Case, Cost]) -> None:
    for case, small in results.items():
        large = results.get(case._replace(megabytes=10 * case.megabytes))
        if large:
            slower, bigger = large.seconds / small.seconds, large.mebibytes / small.mebibytes
            print(f"{case.row:10}{case.workload:12} at 10 x {case.megabytes} MB: "
                  f"time x {slower:.1f}{judged(slower, 10 * TIME_GROWTH)}, "
                  f"memory x {bigger:.2f}{judged(bigger, MEMORY_GROWTH)}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--recordings", default="bench-recordings", help="kept here; missing ones are made")
    add("--tool", default="./pebs-fixup")
    add("--simulator", default="./skidsim")
    add("-r", "--rows", default=",".join(ROWS), help="default: %(default)s")
    add("-w", "--workloads", default=",".join(WORKLOADS), help="default: %(default)s")
    add("-s", "--sizes", default="100,1000", help="in MB; the goals are for the largest")
    add("-n", "--runs", type=int, default=3, help="the fastest counts; 0 only makes recordings")
    add("tool_options", nargs="*", help=argparse.SUPPRESS)
    options = parser.parse_args()
    unknown = ({*options.rows.split(",")} - ROWS.keys()
               | {*options.workloads.split(",")} - WORKLOADS.keys())
    if unknown:
        parser.error(f"no such row or workload: {', '.join(unknown)}")
    return options


def make_recordings(store: Store, cases: list[Case]) -> None:
    """The small ones get a run of their own, at a longer interval."""
    runs: dict[tuple[str, bool], set[tuple[str, int]]] = {}
    for case in cases:
        wanted = runs.setdefault((case.workload, case.row.startswith("small")), set())
        wanted.add((ROWS[case.row].kind, case.megabytes))
        if case.row == "zstd":
            wanted.add(("pebs", case.megabytes))
    for (workload, _), wanted in runs.items():
        store.make(workload, wanted)


def main() -> None:
    options = parse_options()
    sizes = sorted(int(size) for size in options.sizes.split(","))
    cases = []
    for row in options.rows.split(","):
        if row.startswith("small"):
            cases.append(Case(row, "compiler", SMALL_MEGABYTES))
        else:
            cases += [Case(row, workload, size)
                      for workload in options.workloads.split(",") for size in sizes]
    store = Store(options.recordings, options.simulator)
    make_recordings(store, cases)
    if not options.runs:
        return
    os.sync()
    results = {}
    for case in cases:
        costs = measure(case, store, options)
        print_case(case, costs, case.megabytes == sizes[-1] or case.row.startswith("small"))
        results[case] = costs["tool"]
    print_scaling(results)


if __name__ == "__main__":
    main()
