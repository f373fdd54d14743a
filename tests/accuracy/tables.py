"""Prints what accuracy.py has measured: a table for each regime, with the worst program first."""
import statistics

import elf
from grades import CONFIDENCE_BINS, Tally
from profiles import ProfileGrade, Range
from results import Result, Side

TITLES = {"children_error": "error"}
BEFORE = ("right", "false", "children_error", "area")
AFTER = ("right", "exact", "false", "harmed", "children_error", "area", "depth")


def total_side(sides: list[Side]) -> Side:
    """The worst Children error, and the mean area."""
    profiles = [side.profile for side in sides if side.profile]
    return Side(sum((side.tally for side in sides), Tally()),
                ProfileGrade(max(profiles).children_error, "",
                             statistics.fmean(profile.area for profile in profiles),
                             sum(profile.samples for profile in profiles))
                if profiles else None)


def total(results: list[Result]) -> Result:
    weights = [one.after.tally.counts["samples"] for one in results]
    return Result("all", results[0].regime, total_side([one.before for one in results]),
                  total_side([one.after for one in results]),
                  statistics.fmean(one.scored for one in results),
                  statistics.fmean([one.expected_right for one in results], weights),
                  [inference for one in results for inference in one.inferences], [],
                  [each for one in results for each in one.ranges])


def titles(terms: tuple[str, ...]) -> str:
    return "".join(f"{TITLES.get(term, term):>7}" for term in terms)


def columns(side: Side, terms: tuple[str, ...]) -> str:
    figures = side.figures()
    return "".join(f"{'-':>7}" if figures[term] is None else f"{figures[term]:7.2f}"
                   for term in terms)


def row(one: Result) -> str:
    profile = one.after.profile
    function = profile.worst_function if profile and profile.children_error else ""
    rooted = profile.samples if profile else 0
    return (f"{one.program:24}{one.scored:7.0f}{rooted:7.0f} |{columns(one.before, BEFORE)} |"
            f"{columns(one.after, AFTER)}{one.expected_right:9.2f}  {elf.demangle(function)[:32]}")


def range_figures(ranges: list[Range]) -> list[str]:
    """The percentage that hold, how many miss by over a point, and the median width."""
    return [f"{100 * statistics.fmean(one.outside == 0 for one in ranges):.1f}",
            str(sum(one.outside > 1 for one in ranges)),
            f"{statistics.median(one.width for one in ranges):.2f}"]


def print_regime(results: list[Result]) -> None:
    whole = total(results)
    print(f"{whole.regime + ' (%)':38} |{'before':>7}{'':21} |{'after':>7}")
    print(f"{'':24}{titles(('scored', 'rooted'))} |{titles(BEFORE)} |"
          f"{titles(AFTER)}{'expected':>9}  error in")
    for one in [*sorted(results, key=lambda one: one.after.tally.percent("right")), whole]:
        print(row(one).rstrip())
    for name in CONFIDENCE_BINS:
        inferences = [one[1:] for one in whole.inferences if one[0] == name]
        if inferences:
            stated, right = (100 * statistics.fmean(column) for column in zip(*inferences))
            print(f"inferred, {name}: {len(inferences)} stacks, mean {stated:.2f}%, "
                  f"right {right:.2f}%")
    if whole.ranges:
        print("ranges: {}% hold, {} miss by over a point; median width {}"
              .format(*range_figures(whole.ranges)))
    print()


def print_all(results: list[Result]) -> None:
    by_regime: dict[str, list[Result]] = {}
    for one in results:
        by_regime.setdefault(one.regime, []).append(one)
    for some in by_regime.values():
        print_regime(some)
