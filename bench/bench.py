#!/usr/bin/env python3
"""Time pebs-fixup against other programs on the same recordings. Options after -- go to it."""
import argparse
import json
import os
import shlex
import statistics
import subprocess
import tempfile
import time
from typing import NamedTuple

from recordings import WORKLOADS, Store
from scale import SCALES

LONG_RUN_SECONDS = 5
SMALL_MEGABYTES = 10
HEADLINE_MEGABYTES = 100
KINDS = ("pebs", "ibs")

# In a command, tool is pebs-fixup, $in the recording and $out a file that does not exist yet.
PEERS = {
    "cp": 'cp --reflink=never "$in" "$out"',
    "perf inject": 'perf inject -i "$in" -o "$out"',
    "perf report": 'perf report --no-inline --stdio -i "$in"',
    "zstd": 'zstd -q -d -c "$zst" | zstd -q -1 -o "$out"',
    "cat": 'cat "$in" | cat | cat',
    "baseline": '"$baseline" -q "$in" -o "$out"',
}
FILE_TO_FILE = 'tool "$in" -o "$out"'
PIPE_TO_PIPE = 'cat "$in" | tool - -o - | cat'


class Row(NamedTuple):
    kind: str
    command: str
    peers: tuple[str, ...]


ROWS = {
    "pebs": Row("pebs", FILE_TO_FILE, ("cp", "perf inject")),
    "ibs": Row("ibs", FILE_TO_FILE, ("perf report",)),
    "resolve": Row("pebs", 'tool --resolve "$in" -o "$out"', ("cp",)),
    "zstd": Row("zstd", FILE_TO_FILE, ("zstd",)),
    "pipe": Row("pipe", PIPE_TO_PIPE, ("cat",)),
    "small": Row("pebs", FILE_TO_FILE, ("perf report",)),
    "small-ibs": Row("ibs", FILE_TO_FILE, ("perf report",)),
}

USUAL_WORKLOADS = ("interpreter", "compiler", "processes")


class Case(NamedTuple):
    row: str
    workload: str
    megabytes: int


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float = 0  # this and the memory are the tool's own
    mebibytes: float = 0


class Figure(NamedTuple):
    row: str
    workload: str
    megabytes: int
    seconds: float
    mebibytes: float
    ratios: dict[str, float]


def warm_up(path: str) -> None:
    with open(path, "rb", buffering=0) as file:
        while file.read(1 << 20):
            pass


def run_once(command: str, files: dict[str, str], options: argparse.Namespace) -> Cost:
    tool = shlex.join([os.path.abspath(options.tool), "-q", *options.tool_options])
    script = f'tool() {{ command time -f "%U %S %M" -o "$peak" {tool} "$@"; }}; {command}'
    with tempfile.TemporaryDirectory(dir=options.recordings) as scratch:
        peak = os.path.join(scratch, "peak")
        environment = {**os.environ, **files, "out": os.path.join(scratch, "out"), "peak": peak,
                       "baseline": os.path.abspath(options.baseline), "DEBUGINFOD_URLS": ""}
        start = time.perf_counter()
        result = subprocess.run(["bash", "-o", "pipefail", "-c", script], env=environment,
                                stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        seconds = time.perf_counter() - start
        if result.returncode:
            raise SystemExit(f"{command} failed on {files['in']}:\n{result.stderr}")
        if not os.path.exists(peak):
            return Cost(seconds)
        with open(peak) as file:
            user, system, kibibytes = map(float, file.read().split())
        return Cost(seconds, user + system, kibibytes / 1024)


def measure(command: str, peers: tuple[str, ...], files: dict[str, str],
            options: argparse.Namespace) -> dict[str, Cost]:
    """The commands take turns, so that a busy moment is not charged to one of them."""
    for path in files.values():
        warm_up(path)
    commands = {"tool": command, **{peer: PEERS[peer] for peer in peers}}
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(options.runs):
        for name, line in commands.items():
            if name == "tool" or not costs[name] or costs[name][0].seconds < LONG_RUN_SECONDS:
                costs[name].append(run_once(line, files, options))
    return {name: Cost(statistics.median(one.seconds for one in runs),
                       statistics.median(one.cpu_seconds for one in runs),
                       max(one.mebibytes for one in runs))
            for name, runs in costs.items()}


def run_case(case: Case, store: Store, options: argparse.Namespace) -> Figure:
    row = ROWS[case.row]
    files = {"in": store.path(case.workload, row.kind, case.megabytes)}
    if "zstd" in row.peers:
        files["zst"] = store.zstd_copy(store.path(case.workload, "pebs", case.megabytes))
    peers = row.peers + ("baseline",) * (bool(options.baseline) and row.command == FILE_TO_FILE
                                         and row.kind in KINDS)
    costs = measure(row.command, peers, files, options)
    tool = costs["tool"]
    ratios = {peer: tool.seconds / costs[peer].seconds for peer in peers}
    print(f"{case.row:10}{case.workload:12}{case.megabytes:5} MB {tool.seconds:7.3f} s "
          f"{tool.mebibytes:4.0f} MiB  "
          + ", ".join(f"{ratio:.2f} x {peer} [{costs[peer].seconds:.3f} s]"
                      for peer, ratio in ratios.items()), flush=True)
    return Figure(*case, tool.seconds, tool.mebibytes, ratios)


def run_scale(name: str, kind: str, store: Store, options: argparse.Namespace) -> list[Figure]:
    scale = SCALES[name]
    paths = [store.scaled(name, kind, count) for count in (scale.size, 10 * scale.size)]
    if not options.runs:
        return []
    command = PIPE_TO_PIPE if scale.is_pipe else FILE_TO_FILE
    small, large = (measure(command, (), {"in": path}, options)["tool"] for path in paths)
    growth = large.cpu_seconds / small.cpu_seconds
    print(f"{kind:10}{name:12}{10 * scale.size:8} {large.seconds:7.3f} s {large.mebibytes:4.0f} MiB"
          f"  CPU time {large.cpu_seconds:.2f} s, {growth:.1f} x that at a tenth", flush=True)
    return [Figure(kind, name, 0, large.seconds, large.mebibytes, {"growth": growth})]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--recordings", default="bench-recordings", help="kept here; missing ones are made")
    add("--tool", default="./pebs-fixup")
    add("--baseline", default="", help="another build of the tool, to time as a peer")
    add("--json", metavar="FILE", help="also write the figures there")
    add("--simulator", default="./skidsim")
    add("-r", "--rows", default=",".join([*ROWS, "scale"]), help="default: %(default)s")
    add("-w", "--workloads", default=",".join(WORKLOADS), help="default: %(default)s")
    add("-s", "--sizes", default="100,1000", help="in MB; default: %(default)s")
    add("-n", "--runs", type=int, default=5, help="the median counts; 0 only makes recordings")
    add("tool_options", nargs="*", help=argparse.SUPPRESS)
    options = parser.parse_args()
    unknown = ({*options.rows.split(",")} - {*ROWS, "scale"}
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
        elif row in ROWS:
            cases += [Case(row, workload, size)
                      for workload in options.workloads.split(",") for size in sizes
                      if workload in USUAL_WORKLOADS
                      or (size == HEADLINE_MEGABYTES and row in KINDS)]
    store = Store(options.recordings, options.simulator)
    make_recordings(store, cases)
    os.sync()
    figures = [run_case(case, store, options) for case in cases if options.runs]
    for name in SCALES if "scale" in options.rows.split(",") else ():
        for kind in KINDS:
            figures += run_scale(name, kind, store, options)
    if options.json:
        with open(options.json, "w") as file:
            json.dump([one._asdict() for one in figures], file)


if __name__ == "__main__":
    main()
