"""What the repair of one recording comes to."""
import dataclasses

import grades
import misses
from grades import Tally, Verdict
from profiles import ProfileGrade, Range, grade_profile
from stacks import Key, Stack, Truth

TERMS = ("right", "exact", "short", "false", "harmed", "depth", "whole", "shortened")


@dataclasses.dataclass
class Side:
    """The recording, or the output."""
    tally: Tally
    profile: ProfileGrade | None

    def figures(self) -> dict[str, float | None]:
        return {**{term: self.tally.percent(term) for term in TERMS},
                "children_error": self.profile.children_error if self.profile else None,
                "area": self.profile.area if self.profile else None}


@dataclasses.dataclass
class Result:
    program: str
    regime: str
    before: Side
    after: Side
    scored: float  # percent of the precise samples, whose true stacks are known
    expected_right: float  # percent of those, by the sample log
    inferences: list[tuple[str, float, bool]]
    misses: list[str]
    ranges: list[Range] = dataclasses.field(default_factory=list)

    @property
    def overconfidence(self) -> float:
        return self.expected_right - self.after.tally.percent("right")


@dataclasses.dataclass
class Comparison:
    truths: dict[Key, Truth]
    recorded: dict[Key, Stack]
    shown: dict[Key, Stack]
    verdicts: dict[Key, Verdict]

    def result(self, program: str, regime: str, listed: set[str], frames: int) -> Result:
        """Describes the misses of the listed classes, with so many frames of each stack."""
        truths, verdicts = self.truths, self.verdicts
        before, after = (grades.grade_all(stacks, truths) for stacks in (self.recorded, self.shown))
        classes = {key: misses.classes_of(before[key], after[key]) for key in truths}
        expected = sum(one.chance_right for key, one in verdicts.items() if key in truths)
        tally = Tally.of(after, before)
        tally.counts["depth"] = sum(
            not after[key].is_right and grades.errs_only_in_depth(self.shown.get(key, ()), truth)
            for key, truth in truths.items())
        tally.counts["shortened"] = sum(
            grades.true_frames(self.shown.get(key, ()), truth)
            < grades.true_frames(self.recorded.get(key, ()), truth)
            for key, truth in truths.items())
        recorded = Tally.of(before)
        for one, graded, stacks in (recorded, before, self.recorded), (tally, after, self.shown):
            one.counts["whole"] = sum(graded[key].is_right and len(stacks[key]) == len(truth.stack)
                                      for key, truth in truths.items())
        return Result(
            program, regime, Side(recorded, grade_profile(self.recorded, truths)),
            Side(tally, grade_profile(self.shown, truths)),
            100 * len(truths) / max(len(verdicts), len(truths), 1),
            100 * expected / max(len(truths), 1), grades.calibration(after, verdicts),
            [misses.describe(key, classes[key], truth, self.shown.get(key, ()), verdicts.get(key),
                             frames) for key, truth in truths.items() if listed & {*classes[key]}])
