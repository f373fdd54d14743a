"""Grades shown stacks against true ones. The terms are defined in docs/accuracy.md."""
import collections
import dataclasses
import enum
import json
import os
from typing import Iterable, NamedTuple

from stacks import Frame, Key, Stack, Truth

CONFIDENCE_BINS = ("below 0.9", "0.9 to 0.99", "above 0.99")
HOT_SHARE = 0.01


class Grade(enum.Enum):
    EXACT = "exact"
    RIGHT = "right"
    SHORT = "short"
    FALSE = "false"

    @property
    def is_right(self) -> bool:
        return self in (Grade.EXACT, Grade.RIGHT)


class Verdict(NamedTuple):
    verdict: str
    reason: str
    inferred: bool
    confidence: float


def same_place(shown: Frame, true: Frame) -> bool:
    """Readers differ on whether a caller's address is the return address or the byte before."""
    return shown.path == true.path and abs(shown.address - true.address) <= 1


def grade(shown: Stack, truth: Truth) -> Grade:
    if len(shown) > len(truth.stack):
        return Grade.FALSE
    exact = True
    for depth, (frame, true) in enumerate(zip(shown, truth.stack)):
        if frame is true or (depth > 0 and same_place(frame, true)):
            continue
        if frame[:2] != true[:2]:
            return Grade.FALSE
        exact = exact and depth == 0
    if len(shown) < min(truth.needed, len(truth.stack)):
        return Grade.SHORT
    return Grade.EXACT if exact else Grade.RIGHT


def grade_all(shown: dict[Key, Stack], truths: dict[Key, Truth]) -> dict[Key, Grade]:
    """A sample that the reader has lost is short."""
    return {key: grade(shown.get(key, ()), truth) for key, truth in truths.items()}


def read_verdicts(sample_log: str) -> dict[Key, Verdict]:
    with open(sample_log) as lines:
        return {(entry["tid"], entry["time"]):
                Verdict(entry["verdict"], entry["reason"], entry["inferred"], entry["confidence"])
                for entry in map(json.loads, lines)}


@dataclasses.dataclass
class Tally:
    counts: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)

    @staticmethod
    def of(grades: dict[Key, Grade], before: dict[Key, Grade] | None = None) -> "Tally":
        counts = collections.Counter(one.value for one in grades.values())
        counts["right"] += counts["exact"]
        counts["samples"] = len(grades)
        if before:
            counts["harmed"] = sum(before[key].is_right and not one.is_right
                                   for key, one in grades.items())
        return Tally(counts)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.counts + other.counts)

    def percent(self, term: str) -> float:
        return 100 * self.counts[term] / max(self.counts["samples"], 1)


def calibration(grades: dict[Key, Grade],
                verdicts: dict[Key, Verdict]) -> list[tuple[str, float, bool]]:
    """For each repair: its bin, its stated probability, and whether it is right."""
    return [(CONFIDENCE_BINS[(one.confidence >= 0.9) + (one.confidence > 0.99)], one.confidence,
             grades[key].is_right)
            for key, one in verdicts.items() if one.verdict == "repaired" and key in grades]


def children_shares(stacks: Iterable[Stack]) -> dict[Frame, float]:
    """The share of samples that hold each function: perf report's Children column."""
    functions = [{frame[:2] for frame in stack} for stack in stacks]
    counts = collections.Counter(function for held in functions for function in held)
    return {Frame(path, start, start): count / len(functions)
            for (path, start), count in counts.items()}


def worst_share_error(shown: dict[Key, Stack], truths: dict[Key, Truth]) -> tuple[float, str]:
    """In points, with the function's name. perf counts the sample's own IP whatever the stack."""
    true = children_shares(truth.stack[:truth.reach] for truth in truths.values())
    seen = children_shares(truth.stack[:1] + shown.get(key, ()) for key, truth in truths.items())
    errors = {function: seen.get(function, 0) - true.get(function, 0) for function in true | seen
              if max(seen.get(function, 0), true.get(function, 0)) >= HOT_SHARE}
    worst = max(errors, key=lambda function: abs(errors[function]))
    return 100 * errors[worst], worst.name()


def entry_share(shown: dict[Key, Stack], truths: dict[Key, Truth]) -> float:
    """The percentage of samples that show main or their thread's entry function."""
    count = 0
    for key, truth in truths.items():
        entry = next((frame for frame in reversed(truth.stack[:-1])
                      if not os.path.basename(frame.path).startswith("libc.so")), None)
        count += bool(entry and any(frame[:2] == entry[:2] for frame in shown.get(key, ())))
    return 100 * count / len(truths)
