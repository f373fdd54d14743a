"""Grades shown stacks against true ones. The terms are defined in docs/accuracy.md."""
import bisect
import collections
import dataclasses
import enum
import itertools
import json
from typing import NamedTuple

from stacks import Frame, Key, Stack, Truth

CONFIDENCE_BINS = ("below 0.5", "0.5 to 0.9", "0.9 to 0.99", "above 0.99")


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
    chance_right: float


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
    if len(shown) < truth.needed:
        return Grade.SHORT
    return Grade.EXACT if exact else Grade.RIGHT


def true_frames(shown: Stack, truth: Truth) -> int:
    """From the leaf, up to the first that is in another function."""
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0][:2] == pair[1][:2],
                                              zip(shown, truth.stack)))


def functions_in_turn(stack: Stack) -> list[tuple[str, int]]:
    """With each run of one function's frames as one."""
    return [function for function, _ in itertools.groupby(frame[:2] for frame in stack)]


def errs_only_in_depth(shown: Stack, truth: Truth) -> bool:
    """Of a stack that is not right: it would be, but for how often a function calls itself."""
    seen, true = functions_in_turn(shown), functions_in_turn(truth.stack)
    return (seen == true[:len(seen)]
            and len(seen) >= len(functions_in_turn(truth.stack[:truth.needed])))


def grade_all(shown: dict[Key, Stack], truths: dict[Key, Truth]) -> dict[Key, Grade]:
    """A sample that the reader has lost is short."""
    return {key: grade(shown.get(key, ()), truth) for key, truth in truths.items()}


def read_verdicts(sample_log: str) -> dict[Key, Verdict]:
    with open(sample_log) as lines:
        return {(entry["tid"], entry["time"]):
                Verdict(*(entry.get(field, 0) for field in Verdict._fields))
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
    """For each inferred stack: its bin, its stated probability, and whether it is right."""
    return [(CONFIDENCE_BINS[bisect.bisect((0.5, 0.9, 0.99), one.chance_right)], one.chance_right,
             grades[key].is_right) for key, one in verdicts.items()
            if one.inferred and one.verdict != "unchecked" and key in grades]
