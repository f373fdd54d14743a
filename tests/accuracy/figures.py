#!/usr/bin/env python3
"""Measure what the README and the docs state, and rewrite their tables.

A table stands between the lines <!-- figures: NAME --> and <!-- end -->.
"""
import argparse
import glob
import json
import os
import re
import statistics
import subprocess
import sys
from typing import Any, Callable, Iterable, Sequence

import accuracy
import challenge
import claims
import completion
import fit
import fit_corpus
import frame_pointers
import parameters
import survey
import tables
from grades import CONFIDENCE_BINS
from parameters import TOP
from results import Result
from workloads import LARGE, SMALL

Tables = dict[str, str]

REGIMES = {
    "one-step": "Intel PEBS",
    "long": "1 to 64 instructions, Intel header",
    "late-bytes": "Registers one step late, stack bytes 1 to 64",
    "ibs": "AMD IBS (Zen 3)",
    "ibs-pipe": "Zen 3, through a pipe",
    "ibs-address": "Zen 3 with data addresses (`-d`)",
    "ibs-raw": "Zen 3 with the IBS registers (`-R`)",
    "zen4-address": "Zen 4 with data addresses",
    "ibs-timed": "Zen 3 with data addresses, timed skid",
    "zen4-timed": "Zen 4 with data addresses, timed skid",
    "ibs-new": "Zen 3 on a fixed kernel, `--realign`",
    "ibs-new-address": "The same with data addresses",
}
WORKLOADS = ("interpreter", "compiler", "processes", "rustc")
JOBS = {"pebs": "PEBS", "ibs": "IBS", "small": "PEBS", "small-ibs": "IBS", "resolve": "`--resolve`",
        "zstd": "Compressed", "pipe": "In a pipeline"}
PEERS = {"cp": "`cp --reflink=never`", "perf inject": "`perf inject`", "cat": "`cat`",
         "perf report": "`perf report --no-inline`", "zstd": "`zstd -d` into `zstd -1`"}
SCALES = {"jit": "200,000 JIT mappings at falling addresses",
          "jit-16-cpus": "The same, over 16 CPUs' buffers",
          "rounds": "A pipe with 20,000 live processes and as many short ones",
          "children": "20,000 children of a parent with 300 libraries",
          "objects": "35,000 objects, mapped but never sampled"}


def table(heading: str, rows: Iterable[Sequence[str]]) -> str:
    lines = [heading.split(" | "), ["---"] * len(heading.split(" | ")), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def figure(result: Result, term: str, digits: int = 1, is_before: bool = False) -> str:
    value = (result.before if is_before else result.after).figures()[term]
    return "" if value is None else f"{value:.{digits}f}"


def rooted(result: Result) -> int:
    return result.after.profile.samples if result.after.profile else 0


def by_regime(results: list[Result]) -> dict[str, list[Result]]:
    return {regime: some for regime in REGIMES
            if (some := [one for one in results if one.regime == regime])}


def run_accuracy(options: argparse.Namespace, arguments: str) -> list[Result]:
    return accuracy.measure(accuracy.parse_options(["--corpus", options.corpus,
                                                    *arguments.split()]))


HEADLINE = "Simulated | Stacks right before | After | Children error before | After"
SHARES = "Children error | It rests on | Area"
TOTALS = (f"Right before | Children error before | Right | Exact | False | Harmed | {SHARES}"
          " | Lowest program, right")


def totals(results: list[Result]) -> list[str]:
    whole = tables.total(results)
    worst = max(results, key=lambda one: one.after.figures()["children_error"] or 0)
    return [figure(whole, "right", 1, True), figure(whole, "children_error", 1, True),
            figure(whole, "right", 2), figure(whole, "exact"), figure(whole, "false", 2),
            figure(whole, "harmed", 2), figure(whole, "children_error", 2), f"{rooted(worst):,}",
            figure(whole, "area"),
            figure(min(results, key=lambda one: one.after.tally.percent("right")), "right")]


def headline(results: list[Result]) -> list[str]:
    whole = tables.total(results)
    return [figure(whole, "right", 0, True) + "%", figure(whole, "right") + "%",
            figure(whole, "children_error", 0, True), figure(whole, "children_error")]


def calibration_row(name: str, results: list[Result]) -> list[str]:
    stacks = [one[1:] for result in results for one in result.inferences if one[0] == name]
    return [name, f"{len(stacks):,}",
            *(f"{100 * statistics.fmean(column):.1f}" for column in zip(*stacks))]


RANGES = "Ranges that hold | Miss by over a point | Median width"


def range_table(results: dict[str, list[Result]]) -> str:
    return table(f"Skid | {RANGES}", [
        [REGIMES[regime], *tables.range_figures(tables.total(some).ranges)]
        for regime, some in results.items()])


def measure_validation(options: argparse.Namespace) -> Tables:
    small, large = (by_regime(run_accuracy(options, f"-n {size}")) for size in (SMALL, LARGE))
    cut = run_accuracy(options, "-r ibs -- --broken=cut")
    return {
        "validation": table(f"Samples | Skid | {TOTALS}", [
            *([f"{size:,}", REGIMES[regime], *totals(some)]
              for size, results in ((LARGE, large), (SMALL, small))
              for regime, some in results.items()),
            [f"{SMALL:,}", "Zen 3, `--broken=cut`", *totals(cut)]]),
        "validation-ranges": range_table(large),
        "programs": table(f"Program | Right | Expected right | {SHARES}", [
            [one.program, figure(one, "right"), f"{one.expected_right:.1f}",
             figure(one, "children_error", 2), f"{rooted(one):,}", figure(one, "area")]
            for one in sorted(large["ibs"], key=lambda one: -one.after.tally.percent("right"))]),
        "calibration": table("Probability given | Stacks | Mean | Right",
                             [calibration_row(name, large["ibs"]) for name in CONFIDENCE_BINS]),
        "headline": table(HEADLINE, [[REGIMES[regime], *headline(some)]
                                     for regime, some in large.items()]),
    }


def extremes(results: list[Result], value_of: Callable[[Result], float],
             is_low: bool = False) -> str:
    worst = sorted(results, key=lambda one: abs(value_of(one)), reverse=not is_low)[:3]
    return ", ".join(f"{one.program} {value_of(one):.1f}" for one in worst)


def measure_survey(options: argparse.Namespace) -> Tables:
    results = by_regime(run_accuracy(options, "-s survey"))
    unseen = by_regime(run_accuracy(options, f"-s survey --round {len(survey.ROUNDS)} -n {LARGE}"))
    return {
        "survey": table(f"Programs | Samples | Skid | {TOTALS}", [
            [str(len(some)), f"{size:,}", REGIMES[regime], *totals(some)]
            for size, group in ((SMALL, results), (LARGE, unseen))
            for regime, some in group.items()]),
        "survey-ranges": range_table(results),
        "unseen-ranges": range_table(unseen),
        "outliers": table("The worst on Zen 3 | Programs", [
            ["Right", extremes(results["ibs"], lambda one: one.after.tally.percent("right"), True)],
            ["Harmed", extremes(results["ibs"], lambda one: one.after.tally.percent("harmed"))],
            ["Children error", extremes(results["ibs"],
                                        lambda one: one.after.figures()["children_error"] or 0)],
            ["Expected right, less the truth", extremes(results["ibs"],
                                                        lambda one: one.overconfidence)],
        ]),
    }


def measure_challenge(options: argparse.Namespace) -> Tables:
    trials = [trial for _, some in challenge.try_all(challenge.parse_options(
        ["--corpus", options.corpus])) for trial in some]
    goals = list(trials[0].excesses().items())
    results = by_regime([one.plain for one in trials])
    return {
        "challenge": table(
            "Skid | Programs | Right | Expected right | Children error, median | Worst | "
            + " | ".join(f"{goal[0].upper()}{goal[1:]} over {limit}" for goal, (_, limit) in goals),
            [[REGIMES[regime], str(len(some)), figure(whole, "right"),
              f"{whole.expected_right:.1f}",
              f"{statistics.median(float(figure(one, 'children_error') or 0) for one in some):.1f}",
              figure(whole, "children_error"),
              *(str(sum(goal in challenge.findings([one]) for one in trials
                        if one.plain.regime == regime)) for goal, _ in goals)]
             for regime, some in results.items() for whole in [tables.total(some)]]),
        "challenge-ranges": range_table(results),
    }


def measure_chains(options: argparse.Namespace) -> Tables:
    titles = {"clock-g": "A clock, **real**", "pebs-g": "Intel PEBS", "zen3-g": "AMD IBS (Zen 3)",
              "zen4-g": "AMD IBS (Zen 4)"}
    results = frame_pointers.measure_all(frame_pointers.parse_options(["--corpus", options.corpus]))
    groups = {title: [one for one in results if one.regime == regime]
              for regime, title in titles.items()}
    return {
        "chains": table(f"Event | {TOTALS} | Expected right, off by at most", [
            [title, *totals(some), f"{max(abs(one.overconfidence) for one in some):.1f}"]
            for title, some in groups.items()]),
        "chains-headline": table(HEADLINE.replace("Simulated", "Event"), [
            [title, *headline(some)] for title, some in groups.items()]),
    }


def measure_claims(options: argparse.Namespace) -> Tables:
    results = list(claims.measure_all(claims.parse_options(["--corpus", options.corpus])).values())
    rows = []
    for version in results[0]:
        for title, sides in (("", [one[version].before for one in results]),
                             (", after `--auto`", [one[version].after for one in results])):
            above = [one.claimed - one.whole for one in sides]
            rows.append([f"perf {'.'.join(version.split('.')[:2])}{title}",
                         f"{statistics.fmean(one.whole for one in sides):.1f}", f"{max(above):.1f}",
                         f"{sum(gap < -claims.MOST_BELOW for gap in above)} of {len(sides)}"])
    return {"claims": table("Reader | Whole, mean | Claim at most this far above"
                            " | Programs with a claim over 5 below", rows)}


def measure_completion(options: argparse.Namespace) -> Tables:
    titles = {"8k": "8 KiB", "2k": "2 KiB", "one-step": "8 KiB, simulated PEBS",
              "ibs-address": "8 KiB, simulated IBS with data addresses"}
    results = completion.measure_all(completion.parse_options(["--corpus", options.corpus]))
    return {"completion": table(
        "Dump | Programs | Cut | Whole | False | Programs at least 95% whole | The lowest",
        [[titles[name], str(len(rows)), f"{whole.cut:.1f}", f"{whole.whole:.1f}",
          f"{whole.false:.2f}", str(sum(row.whole >= 95 for row in rows)),
          ", ".join(f"{row.program} {row.whole:.0f}" for row in rows[:2])]
         for name, rows in results.items() for whole in [completion.total(rows)]])}


def measure_misses(options: argparse.Namespace) -> Tables:
    gauge = fit.Gauge("./gauge", fit_corpus.record(accuracy.Corpus(options.corpus, "./skidsim")))
    fates, _ = fit.classify(gauge, parameters.read(parameters.FITTED))
    return {"misses": table(f"The true stack of {fates.total():,} inferred samples is | %", [
        [title, f"{100 * count / fates.total():.1f}"] for title, count in fates.most_common()
        if count >= fates.total() / 1000])}


def counts_from_test(name: str) -> list[dict[str, int]]:
    """A test that is skipped prints none."""
    subprocess.run(["make", "-s", "check", f"TESTS=tests/cli/{name}.sh"], check=True,
                   stdout=subprocess.DEVNULL)
    with open(f"tests/cli/{name}.log") as log:
        counts = [json.loads(line) for line in log if line.startswith('{"samples"')]
    if len(counts) != 2:
        raise SystemExit(f"tests/cli/{name}.log has no figures: is PEBS_FIXUP_RECORDINGS set?")
    return counts


def measure_real(_: argparse.Namespace) -> Tables:
    rows = []
    for name, key, title in (
            ("alderlake", "complete", "Intel PEBS (Core i7-1260P): stacks that reach the root"),
            ("kabylake", "start_here",
             "Intel PEBS with `-g` (Core i7-7700HQ): chains that start at the sample"),
            ("zen4", "allowed",
             "AMD IBS with `-g` (Ryzen 7 PRO 7840U): chains that the code allows")):
        before, after = counts_from_test(name)
        rows.append([title, *(f"{count:,}" for count in (before["samples"], before[key],
                                                         after[key]))])
    return {"real": table("Real recording | Samples | Before | After", rows)}


def size_of(megabytes: int) -> str:
    return f"{megabytes // 1000} GB" if megabytes >= 1000 else f"{megabytes} MB"


def scale_cells(one: dict[str, Any]) -> list[str]:
    return [f"{one['seconds']:.2f}", f"{one['ratios']['growth']:.1f}", f"{one['mebibytes']:.0f}"]


def speed_tables(figures: list[dict[str, Any]]) -> Tables:
    jobs: dict[tuple[str, int], dict[str, dict[str, Any]]] = {}
    for one in figures:
        jobs.setdefault((one["row"], one["megabytes"]), {})[one["workload"]] = one
    heading = "Interpreter | Compiler | Processes | rustc"

    def cost_rows(sizes: tuple[int, ...]) -> list[list[str]]:
        return [[f"{JOBS[row]}, {size_of(size)}",
                 *(f"{job[name]['seconds']:.2f} s, {job[name]['mebibytes']:.0f} MiB"
                   if name in job else "" for name in WORKLOADS)]
                for (row, size), job in jobs.items() if row in ("pebs", "ibs") and size in sizes]

    return {
        "ratios": table(f"Job | Time as a multiple of | {heading}", [
            [f"{JOBS[row]}, {size_of(size)}", PEERS[peer],
             *(f"{job[name]['ratios'][peer]:.2f}" if name in job else "" for name in WORKLOADS)]
            for (row, size), job in jobs.items() if size
            for peer in job["compiler"]["ratios"] if peer in PEERS]),
        "costs": table(f"Job | {heading}", cost_rows((100, 1000))),
        "speed": table(f"On two cores | {heading}", cost_rows((100,))),
        "scale": table("Recording | PEBS: seconds | Growth | MiB | IBS: seconds | Growth | MiB", [
            [title, *scale_cells(jobs["pebs", 0][name]), *scale_cells(jobs["ibs", 0][name])]
            for name, title in SCALES.items()]),
    }


def measure_speed(options: argparse.Namespace) -> Tables:
    subprocess.run([sys.executable, "-B", os.path.join(TOP, "bench", "bench.py"), "--recordings",
                    options.recordings, "--baseline", options.baseline, "--json", "bench.json"],
                   check=True)
    with open("bench.json") as file:
        return speed_tables(json.load(file))


def measure_flamegraph(_: argparse.Namespace) -> Tables:
    return {"flamegraph": subprocess.check_output(
        [sys.executable, "-B", os.path.join(TOP, "bench", "flamegraph.py")], text=True).strip()}


PARTS = {"real": measure_real, "validation": measure_validation, "survey": measure_survey,
         "challenge": measure_challenge, "chains": measure_chains, "claims": measure_claims,
         "completion": measure_completion, "misses": measure_misses, "speed": measure_speed,
         "flamegraph": measure_flamegraph}


def rewrite(name: str, text: str) -> None:
    place = re.compile(rf"(?s)(<!-- figures: {name} -->\n).*?(<!-- end -->)")
    places = 0
    for path in [os.path.join(TOP, "README.md"), *glob.glob(os.path.join(TOP, "docs", "*.md"))]:
        with open(path) as file:
            page, count = place.subn(lambda found: found[1] + text + "\n" + found[2], file.read())
        places += count
        if count:
            with open(path, "w") as file:
                file.write(page)
    if not places:
        raise SystemExit(f"no page has a place for the table '{name}':\n{text}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--corpus", default="corpus", help="where recordings are kept; missing ones are made")
    add("--recordings", default="bench-recordings", help="the same for the benchmark")
    add("--baseline", default="", help="another build, which the benchmark times too")
    add("--parts", default=",".join(PARTS), help="default: %(default)s")
    options = parser.parse_args()
    if unknown := set(options.parts.split(",")) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    for part in options.parts.split(","):
        for name, text in PARTS[part](options).items():
            rewrite(name, text)
        print(f"{part}: written", flush=True)


if __name__ == "__main__":
    main()
