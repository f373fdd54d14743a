#!/usr/bin/env python3
"""Score the repair of one simulated recording, and print percentages as JSON."""
import argparse
import json
import sys

import elf
import grades
import misses
from readers import READERS
from stacks import read_truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", help="as skidsim wrote it, with RECORDING.truth beside it")
    parser.add_argument("repaired")
    parser.add_argument("--reader", choices=READERS, default="perf")
    parser.add_argument("--before", metavar="FILE",
                        help="the same samples in a form that the reader can open")
    parser.add_argument("--sample-log", metavar="FILE", help="of the repair, for the list")
    parser.add_argument("--list", action="store_true",
                        help="describe each sample that is not right on stderr")
    options = parser.parse_args()

    read = READERS[options.reader]
    truths = read_truth(options.recording + ".truth")
    shown = read(options.repaired, truths)
    before = grades.grade_all(read(options.before or options.recording, truths), truths)
    after = grades.grade_all(shown, truths)
    if options.list:
        verdicts = grades.read_verdicts(options.sample_log) if options.sample_log else {}
        sys.stderr.write(elf.demangle("\n".join(
            misses.describe(key, misses.classes_of(before[key], after[key]), truth,
                            shown.get(key, ()), verdicts.get(key), 6)
            for key, truth in truths.items() if not after[key].is_right)))
    tallies = {"before": grades.Tally.of(before), "after": grades.Tally.of(after, before)}
    terms = ("right", "exact", "short", "false", "harmed")
    print(json.dumps({"samples": len(truths), "shown": len(shown.keys() & truths.keys()),
                      **{when: {term: round(tally.percent(term), 3) for term in terms}
                         for when, tally in tallies.items()}}))


if __name__ == "__main__":
    main()
