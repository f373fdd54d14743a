"""Prints what accuracy.py has measured."""
import dataclasses
import statistics

import elf
from grades import CONFIDENCE_BINS, Tally

BEFORE = ("right", "exact", "false")
AFTER = ("right", "exact", "false", "harmed")


@dataclasses.dataclass
class Result:
    program: str
    regime: str
    before: Tally
    after: Tally
    repairs: list[tuple[str, float, bool]]
    misses: list[str] = dataclasses.field(default_factory=list)
    entry_shares: list[float] = dataclasses.field(default_factory=list)  # true, before, after
    worst_share: tuple[float, str] | None = None


def total(results: list[Result]) -> Result:
    return Result("all", results[0].regime, sum((one.before for one in results), Tally()),
                  sum((one.after for one in results), Tally()),
                  [repair for one in results for repair in one.repairs],
                  entry_shares=[statistics.mean(column) for column in
                                zip(*(one.entry_shares for one in results))])


def columns(values: list[float]) -> str:
    return "".join(f"{value:7.2f}" for value in values)


def titles(names: tuple[str, ...]) -> str:
    return "".join(f"{name:>7}" for name in names)


def print_regime(results: list[Result]) -> None:
    whole = total(results)
    print(f"{whole.regime + ' (%)':24}{'before':>7}{'':14} |{'after':>7}{'':21} |  main or entry")
    print(f"{'':24}{titles(BEFORE)} |{titles(AFTER)} |{titles(('true', 'before', 'after'))}")
    for one in [*results, whole]:
        print(f"{one.program:24}{columns([one.before.percent(term) for term in BEFORE])} |"
              f"{columns([one.after.percent(term) for term in AFTER])} |"
              f"{columns(one.entry_shares)}")
    for name in CONFIDENCE_BINS:
        repairs = [(stated, right) for bin_name, stated, right in whole.repairs if bin_name == name]
        if repairs:
            stated, right = (100 * statistics.fmean(column) for column in zip(*repairs))
            print(f"confidence {name}: {len(repairs)} repairs, mean {stated:.2f}%, "
                  f"right {right:.2f}%")
    print()


def print_shares(results: list[Result]) -> None:
    errors = [(one.program, *one.worst_share) for one in results if one.worst_share]
    if errors:
        print("ibs with --broken=guess: worst error in a hot function's Children share (points)")
        for program, error, function in sorted(errors, key=lambda row: -abs(row[1])):
            print(f"{program:24}{error:+7.2f}  {elf.demangle(function)[:64]}")
        print()


def print_all(results: list[Result]) -> None:
    by_regime: dict[str, list[Result]] = {}
    for one in results:
        by_regime.setdefault(one.regime, []).append(one)
    for some in by_regime.values():
        print_regime(some)
    print_shares(results)
    if "ibs" in by_regime and "ibs-pipe" in by_regime:
        file, pipe = (total(by_regime[name]).after.percent("right") for name in ("ibs", "ibs-pipe"))
        print(f"ibs: {pipe:.2f}% right through a pipe, {file:.2f}% as a file "
              f"({pipe - file:+.2f} points)")
