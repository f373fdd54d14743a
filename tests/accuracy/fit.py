#!/usr/bin/env python3
"""Fit the model's parameters and calibration to true stacks, and say why stacks are missed.

It goes on from the present values until a step gains no more than chance would. The same
recordings and start always give the same file.
"""
import argparse
import collections
import concurrent.futures
import math
import operator
import os
import subprocess
from typing import NamedTuple

import calibration
import fit_corpus
import kept
import parameters
from accuracy import Corpus
from parameters import NAMES, Parameters

# All in natural logarithms of a parameter's value.
PROBE = 0.25
LONGEST_STEP = 2.0
PULL_TO_START = 2.0
# The loss jumps where the training settles on other callers, so a full step can overshoot.
STEP_SHARES = (0.1, 0.4, 1.0)
# Of the loss. A fit of this many parameters to mere noise would gain half a unit for each.
LEAST_GAIN = len(NAMES) / 2

Matrix = list[list[float]]


class Gauge:
    def __init__(self, program: str, recordings: list[str]) -> None:
        self.program, self.recordings = os.path.abspath(program), recordings

    def ask(self, lines: list[str]) -> list[list[str]]:
        """Each recording's answers."""
        def run(path: str) -> list[str]:
            return subprocess.run([self.program, path], input="\n".join(lines) + "\n", text=True,
                                  cwd=os.path.dirname(path), stdout=subprocess.PIPE,
                                  check=True).stdout.splitlines()

        with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(run, self.recordings))

    def losses(self, point: Parameters, others: list[str]) -> Matrix:
        """Each sample's weight, its loss at the point, and its loss after each of those lines."""
        lines = [parameters.as_line("train", point), parameters.as_line("weights", point), *others]
        losses, weights, *rest = ([float(word) for line in answers for word in line.split()]
                                  for answers in zip(*self.ask(lines)))
        return [weights, losses, *rest]


def dot(left: list[float], right: list[float]) -> float:
    return float(sum(map(operator.mul, left, right)))


def moved(point: Parameters, steps: Parameters, share: float) -> Parameters:
    return {name: parameters.bounded(name, float(f"{value * math.exp(share * steps[name]):.3g}"))
            if name in steps else value for name, value in point.items()}


def offsets(point: Parameters) -> list[float]:
    return [math.log(point[name] / parameters.START[name]) for name in NAMES]


def newton_steps(gauge: Gauge, point: Parameters) -> Parameters:
    """The samples' own slopes give the curvature too (Berndt, Hall, Hall and Hausman, 1974)."""
    names = sorted(NAMES, key=lambda name: parameters.VERBS.index(parameters.verb_for(name)))
    probes = {name: moved(point, {name: PROBE}, -1) for name in names}
    weights, middle, *sides = gauge.losses(
        point, [parameters.as_line(parameters.verb_for(name), probes[name]) for name in names])
    by_name = {name: [(a - b) / math.log(point[name] / probes[name][name]) if a != b else 0.0
                      for a, b in zip(middle, side)] for name, side in zip(names, sides)}
    slopes = [by_name[name] for name in NAMES]
    weighted = [list(map(operator.mul, weights, one)) for one in slopes]
    curvature = [[0.0] * len(NAMES) for _ in NAMES]
    for i, row in enumerate(weighted):
        for j in range(i + 1):
            curvature[i][j] = curvature[j][i] = dot(row, slopes[j])
    # A difference gives the slope halfway to its probe.
    downhill = [-(sum(row) + curvature[i][i] * PROBE / 2 + PULL_TO_START * offset)
                for i, (row, offset) in enumerate(zip(weighted, offsets(point)))]
    for i, name in enumerate(NAMES):
        is_held = downhill[i] > 0 and parameters.bounded(name, 2 * point[name]) == point[name]
        curvature[i][i] += 1e9 if is_held else PULL_TO_START
    return {name: max(-LONGEST_STEP, min(step, LONGEST_STEP))
            for name, step in zip(NAMES, calibration.solve(curvature, downhill))}


class Step(NamedTuple):
    point: Parameters
    gain: float


def take_step(gauge: Gauge, point: Parameters) -> Step:
    steps = newton_steps(gauge, point)
    points = [point, *(moved(point, steps, share) for share in STEP_SHARES)]
    weights, *losses = gauge.losses(point, [parameters.as_line("train", one) for one in points[1:]])
    totals = [dot(weights, some) + PULL_TO_START / 2 * dot(offsets(one), offsets(one))
              for one, some in zip(points, losses)]
    longest = max(steps, key=lambda name: abs(steps[name]))
    print(f"loss {totals[0]:.1f} -> {min(totals):.1f}; longest step {steps[longest]:+.2f}, "
          f"of {longest}", flush=True)
    return Step(points[totals.index(min(totals))], totals[0] - min(totals))


def title_of(fate: str, is_proposed: bool) -> str:
    if fate == "right":
        return fate
    if fate in ("unanchored", "unproposed"):
        return "never proposed, " + ("for want of an anchor" if fate == "unanchored"
                                     else "though it would win")
    return f"{'' if is_proposed else 'never proposed, and '}outscored, by {fate}"


def classify(gauge: Gauge, point: Parameters) -> tuple[collections.Counter[str],
                                                       collections.Counter[calibration.Case]]:
    """How the likeliest stacks fare, and what the calibration needs."""
    fates: collections.Counter[str] = collections.Counter()
    cases: collections.Counter[calibration.Case] = collections.Counter()
    for path, answers in zip(gauge.recordings, gauge.ask([parameters.as_line("describe", point)])):
        for fate, is_proposed, *features in (one.split(",") for one in answers[0].split()):
            fates[title_of(fate, is_proposed == "1")] += 1
            if features:
                case = fate == "right", tuple(round(float(one), 1) for one in features)
                cases[case] += fit_corpus.weight_in_calibration(path)
    return fates, cases


def describe(gauge: Gauge, point: Parameters) -> collections.Counter[calibration.Case]:
    fates, cases = classify(gauge, point)
    print(f"Of {fates.total()} inferred samples, the true stack is:")
    for title, count in fates.most_common():
        print(f"{100 * count / fates.total():7.2f}%  {title}")
    return cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--corpus", default="corpus", help="where recordings are kept; missing ones are made")
    add("--gauge", default="./gauge")
    add("--simulator", default="./skidsim")
    add("--steps", type=int, default=20, help="at most; with 0, only the calibration is fitted")
    add("--afresh", action="store_true", help="start from the rough values")
    add("--misses", action="store_true", help="only report them, for the present parameters")
    add("-o", "--output", default=parameters.FITTED)
    add("-k", "--kept", nargs="+", default=[], metavar="DIR",
        help="beside the others: folders from pebs-perf selftest --keep")
    add("recordings", nargs="*", help="in place of the corpus")
    options = parser.parse_args()
    corpus = Corpus(options.corpus, options.simulator)
    recordings = [os.path.abspath(path) for path in options.recordings] or fit_corpus.record(corpus)
    gauge = Gauge(options.gauge, recordings + [
        f"{kept.adopt(one, options.corpus)}/{kept.REGIME}.data" for one in options.kept])
    point = {**parameters.START, **({} if options.afresh else parameters.read(parameters.FITTED))}
    if options.misses:
        describe(gauge, point)
        return
    for _ in range(options.steps):
        point, gain = take_step(gauge, point)
        if gain < LEAST_GAIN:
            print("converged")
            break
    of_dumps = parameters.FEATURES.index("PF_BY_CHAIN")
    weights = calibration.fit(describe(gauge, point), [], of_dumps)
    chains = [] if options.recordings else fit_corpus.record_chains(corpus)
    _, cases = classify(Gauge(options.gauge, chains), point)
    parameters.write(options.output, point,
                     calibration.fit(cases, weights, len(parameters.FEATURES) - of_dumps))


if __name__ == "__main__":
    main()
