"""Grades a profile as a whole, over the samples whose dump reaches the root.

The terms are defined in docs/accuracy.md.
"""
import collections
from typing import Any, Iterable, NamedTuple

from stacks import Frame, Key, Stack, Truth

Function = tuple[str, int]


class ProfileGrade(NamedTuple):
    children_error: float  # points
    worst_function: str
    area: float  # percent
    samples: int


def children_counts(stacks: Iterable[Stack]) -> collections.Counter[Function]:
    """The samples that hold each function: perf report's Children column."""
    return collections.Counter(function for stack in stacks
                               for function in {frame[:2] for frame in stack})


class Range(NamedTuple):
    """One that --top has given; in points."""
    width: float
    outside: float  # how far from it the true share is


def grade_ranges(report: dict[str, Any], truths: dict[Key, Truth]) -> list[Range]:
    """Of the functions over 1%. A sample without a truth may hold any function."""
    true = children_counts(truth.stack for truth in truths.values())
    point = report["samples"] / 100
    unknown = (report["samples"] - len(truths)) / point
    shares = [(one, true[one["object"], one["address"]] / point) for one in report["functions"]
              if one["address"] and "@plt" not in one["name"]]
    return [Range(one["high"] - one["low"],
                  round(max(one["low"] - share - unknown, share - one["high"], 0), 3))
            for one, share in shares if max(share, one["after"]) > 1]


def path_counts(stacks: Iterable[Stack]) -> collections.Counter[int]:
    """The width of each box of the flame graph, by a hash of its path from the root."""
    counts: collections.Counter[int] = collections.Counter()
    for stack in stacks:
        path = 0
        for frame in reversed(stack):
            path = hash((path, frame[:2]))
            counts[path] += 1
    return counts


def grade_profile(shown: dict[Key, Stack], truths: dict[Key, Truth]) -> ProfileGrade | None:
    """None if no dump reaches the root. perf counts the sample's own IP whatever the stack."""
    true = {key: truth.stack for key, truth in truths.items() if truth.reaches_root and truth.stack}
    if not true:
        return None
    seen = [shown.get(key) or stack[:1] for key, stack in true.items()]
    errors = children_counts(seen)
    errors.subtract(children_counts(true.values()))
    path, start = max(errors, key=lambda function: (abs(errors[function]), function))
    true_paths = path_counts(true.values())
    return ProfileGrade(100 * abs(errors[path, start]) / len(true),
                        Frame(path, start, start).name(),
                        100 * (true_paths & path_counts(seen)).total() / true_paths.total(),
                        len(true))
