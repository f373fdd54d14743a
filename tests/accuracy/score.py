#!/usr/bin/env python3
"""Score the repair of one simulated recording, and print percentages as JSON."""
import argparse
import json
import sys

import elf
import grades
from profiles import grade_ranges
from readers import READERS
from results import Comparison
from stacks import read_truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", help="as skidsim wrote it, with RECORDING.truth beside it")
    parser.add_argument("repaired")
    parser.add_argument("--reader", choices=READERS, default="perf")
    parser.add_argument("--before-reader", choices=READERS, help="if another reads the recording")
    parser.add_argument("--before", metavar="FILE",
                        help="the same samples in a form that the reader can open")
    parser.add_argument("--sample-log", metavar="FILE", help="of the repair")
    parser.add_argument("--report", metavar="FILE", help="of the repair, with --top")
    parser.add_argument("--list", action="store_true",
                        help="describe each sample that is not right on stderr")
    options = parser.parse_args()

    read = READERS[options.reader]
    truths = read_truth(options.recording + ".truth")
    shown = read(options.repaired, truths)
    recorded = READERS[options.before_reader or options.reader](
        options.before or options.recording, truths)
    verdicts = grades.read_verdicts(options.sample_log) if options.sample_log else {}
    result = Comparison(truths, recorded, shown, verdicts).result(
        "", "", {"short", "false"} if options.list else set(), 6)
    if result.misses:
        sys.stderr.write(elf.demangle("\n".join(result.misses)))
    ranges = []
    if options.report:
        with open(options.report) as file:
            ranges = grade_ranges(json.load(file), truths)
    print(json.dumps({
        "ranges": [one._asdict() for one in ranges],
        "samples": len(truths), "shown": len(shown),
        "expected_right": round(result.expected_right, 3),
        **{when: {term: figure and round(figure, 3) for term, figure in side.figures().items()}
           for when, side in (("before", result.before), ("after", result.after))}}))


if __name__ == "__main__":
    main()
