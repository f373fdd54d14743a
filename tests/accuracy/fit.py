#!/usr/bin/env python3
"""Fit the model's parameters and calibration to true stacks, and say why stacks are missed.

The same recordings always give the same file.
"""
import argparse
import collections
import concurrent.futures
import math
import os
import subprocess

import calibration
import fit_corpus
import parameters
from parameters import NAMES, OF_LEARNING, Parameters

# All in natural logarithms of a parameter's value.
PROBE = 0.4
LONGEST_STEP = 1.2
PULL_TO_START = 4.0
# Parameters overlap, so the steps that each would take alone add up to too much.
STEP_SHARES = (0.5, 1.0)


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

    def losses(self, lines: list[str]) -> list[float]:
        return [sum(map(float, answers)) for answers in zip(*self.ask(lines))]


def moved(point: Parameters, steps: Parameters, share: float) -> Parameters:
    return {name: parameters.bounded(name, float(f"{value * math.exp(share * steps[name]):.3g}"))
            if name in steps else value for name, value in point.items()}


def newton_steps(gauge: Gauge, point: Parameters) -> Parameters:
    """For each parameter alone, to the bottom of a parabola through three losses."""
    names = sorted(NAMES, key=lambda name: name in OF_LEARNING)
    middle, *sides = gauge.losses([
        parameters.as_line("learn", point),
        *(parameters.as_line("learn" if name in OF_LEARNING else "vary",
                             moved(point, {name: PROBE}, sign))
          for name in names for sign in (-1, 1))])
    steps = {}
    for name, below, above in zip(names, sides[::2], sides[1::2]):
        slope = ((above - below) / (2 * PROBE)
                 + PULL_TO_START * math.log(point[name] / parameters.START[name]))
        curvature = max((above + below - 2 * middle) / PROBE**2, 0) + PULL_TO_START
        steps[name] = max(-LONGEST_STEP, min(-slope / curvature, LONGEST_STEP))
    return steps


def sweep(gauge: Gauge, point: Parameters) -> Parameters:
    steps = newton_steps(gauge, point)
    points = [point, *(moved(point, steps, share) for share in STEP_SHARES)]
    losses = gauge.losses([parameters.as_line("learn", one) for one in points])
    print(f"loss {losses[0]:.0f} -> {min(losses):.0f}", flush=True)
    return points[losses.index(min(losses))]


def title_of(fate: str, is_proposed: bool) -> str:
    if fate == "right":
        return fate
    if fate in ("unanchored", "unproposed"):
        return "never proposed, " + ("for want of an anchor" if fate == "unanchored"
                                     else "though it would win")
    return f"{'' if is_proposed else 'never proposed, and '}outscored, by {fate}"


def describe(gauge: Gauge, point: Parameters) -> collections.Counter[calibration.Case]:
    """Prints how the likeliest stacks fare, and returns what the calibration needs."""
    fates: collections.Counter[str] = collections.Counter()
    cases: collections.Counter[calibration.Case] = collections.Counter()
    for answers in gauge.ask([parameters.as_line("describe", point)]):
        for fate, is_proposed, *features in (one.split(",") for one in answers[0].split()):
            fates[title_of(fate, is_proposed == "1")] += 1
            if features:
                cases[fate == "right", tuple(round(float(one), 1) for one in features)] += 1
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
    add("--sweeps", type=int, default=3, help="over all the parameters")
    add("--misses", action="store_true", help="only report them, for the present parameters")
    add("-o", "--output", default=parameters.FITTED)
    add("recordings", nargs="*", help="in place of the corpus")
    options = parser.parse_args()
    gauge = Gauge(options.gauge, [os.path.abspath(path) for path in options.recordings]
                  or fit_corpus.record(options.corpus, options.simulator))
    if options.misses:
        describe(gauge, parameters.read(parameters.FITTED))
        return
    point = parameters.START
    for _ in range(options.sweeps):
        point = sweep(gauge, point)
    parameters.write(options.output, point,
                     calibration.fit(describe(gauge, point), len(parameters.FEATURES)))


if __name__ == "__main__":
    main()
