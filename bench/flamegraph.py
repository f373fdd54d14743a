#!/usr/bin/env python3
"""Measure the flame graph of two large real recordings in Chromium: medians of CPU seconds."""
import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Callable, NamedTuple

TESTS = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "tests")
sys.path.append(os.path.join(TESTS, "accuracy"))
import browser  # noqa: E402

RUNS = 5
RECORD = "perf record -q -N -m 64M -e cpu-clock:u --call-graph dwarf,16384 -o perf.data"
# How each is recorded, and a function to search for.
PROGRAMS = {
    "g++": (f"{RECORD} -F 8000 g++ -std=c++17 -O3 -c -o /dev/null @/validation/queries.cpp",
            "execute_one_pass"),
    "`paths.c`": (f"gcc -O2 -pthread -o paths @/cases/paths.c && {RECORD} ./paths 300000 4 150",
                  "f3"),
}


class Row(NamedTuple):
    program: str
    samples: int
    megabytes: float
    seconds: list[float]  # to open, search and zoom; and to open a blank page


def seconds_for(page: browser.Page, action: Callable[[], object]) -> float:
    time.sleep(0.3)
    start = page.cpu_seconds()
    action()
    return page.cpu_seconds() - start


def visit(folder: str, function: str) -> list[float]:
    with browser.new_page() as page:
        page.open(f"{folder}/blank.svg")
        blank = seconds_for(page, lambda: page.open(f"{folder}/blank.svg"))
        opening = seconds_for(page, lambda: page.open(f"{folder}/graph.svg"))
        page.press("/")
        searching = seconds_for(page, lambda: (page.send("Input.insertText", text=function),
                                               page.value(browser.PAINTED)))
        page.press("Enter")
        return [opening, searching, seconds_for(page, lambda: page.press("Enter")), blank]


def measure(tool: str, program: str) -> Row:
    command, function = PROGRAMS[program]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(command.replace("@", f"{TESTS}/fixtures"), shell=True, check=True,
                       cwd=folder)
        folded = subprocess.check_output([os.path.abspath(tool), "-q", "--auto", "perf.data",
                                          "--flamegraph", "graph.svg",
                                          "--folded-after", "-"], cwd=folder)
        with open(f"{folder}/blank.svg", "w") as blank:
            blank.write('<svg xmlns="http://www.w3.org/2000/svg"/>')
        visits = [visit(folder, function) for _ in range(RUNS)]
        return Row(program, sum(int(line.split()[-1]) for line in folded.splitlines()),
                   os.path.getsize(f"{folder}/graph.svg") / 1e6,
                   [statistics.median(seconds) for seconds in zip(*visits)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default="./pebs-fixup")
    options = parser.parse_args()
    print("| Recording | Samples | MB | Opening | Searching | Zooming | Opening a blank page |")
    print("| --- " * 7 + "|")
    for program in PROGRAMS:
        row = measure(options.tool, program)
        print(f"| {row.program} | {row.samples:,} | {row.megabytes:.1f} |",
              *(f"{one:.2f} |" for one in row.seconds))


if __name__ == "__main__":
    main()
