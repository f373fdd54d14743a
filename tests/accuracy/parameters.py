"""The model's parameters: where a fit starts, their bounds, and their files."""
import os
import re

TOP = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
FITTED = os.path.join(TOP, "src", "model", "fitted.c")

Parameters = dict[str, float]

# Rough guesses. Every fit is drawn weakly back to them.
START: Parameters = {
    "edge_decay": 0.54, "edge_floor": 0.067, "self_discount": 0.85, "unseen_call": 0.2,
    "cold_caller": 0.05, "cold_block": 0.02, "unseen_total": 0.1, "new_target": 0.0022,
    "new_target_not_taken": 0.0002, "novelty": 1.5, "opaque_caller": 0.05,
    "impossible_call": 0.0001, "taken_weight": 0.7, "loop_weight": 2, "doomed_weight": 0.003,
    "branch_inertia": 0.9, "branch_floor": 0.06, "call_as_hit": 1, "unknown_callee_length": 40,
    "unknown_stop": 0.017, "roam_stays": 0.6, "roam_calls": 0.03, "roam_returns": 0.1,
    "missed_stop": 8e-05, "missed_call": 0.0001, "missed_return": 1e-05, "missed_tail_call": 0.02,
    "rbp_match": 3, "rbp_match_variable": 1, "rbp_mismatch": 0.001,
    "stale": 0.2, "stale_chain": 0.001, "stale_sibling": 0.6, "root_gain": 10000,
    "dead_end": 1e-10, "no_cfi": 0.001, "intact_gain": 30,
    "overwritten_without_trace": 0.05, "trace_of_value": 3, "trace_of_width": 1.6,
    "trace_of_pointer": 1.5, "trace_of_flags": 4, "trace_of_branch": 1.6, "trace_missing": 0.01,
    "trace_least": 0.001, "trace_most": 1000, "against_address": 0.0001, "none_of_these": 1e-05,
    "stale_in_holes": 270, "usually_reached": 0.3, "impossible_near_leaf": 6e-06,
    "unseen_choice": 0.01, "length_per_byte": 0.2, "usual_depth": 64, "frameless_stop": 4,
    "through_launch": 0.01, "large_returns": 0.1, "left_out": 0.3,
}
# These change what the training counts, and nothing else.
OF_TRAINING = ("edge_decay", "edge_floor", "self_discount")
# These change the path sums, which the gauge must then work out again.
OF_PATHS = ("novelty", "unseen_choice", "taken_weight", "loop_weight", "doomed_weight",
            "branch_inertia", "branch_floor", "call_as_hit", "unknown_callee_length",
            "length_per_byte", "roam_stays", "roam_returns")
# In the order in which they may follow one another: each undoes those before it.
VERBS = ("vary", "repath", "train")
LARGEST_CHANCE = 0.99
NOT_CHANCES = ("unseen_call", "unseen_total", "taken_weight", "branch_inertia", "loop_weight")


def verb_for(name: str) -> str:
    return "train" if name in OF_TRAINING else "repath" if name in OF_PATHS else "vary"


def bounded(name: str, value: float) -> float:
    """What starts below 1 is mostly a chance, and must stay one."""
    return value if START[name] >= 1 or name in NOT_CHANCES else min(value, LARGEST_CHANCE)


def header() -> str:
    with open(os.path.join(TOP, "include", "model", "parameters.h")) as file:
        return file.read()


NAMES = re.findall(r"^\tfloat (\w+);", header(), re.MULTILINE)
FEATURES = re.findall(r"^\t(PF_BY_\w+),", header(), re.MULTILINE)


def as_line(verb: str, parameters: Parameters) -> str:
    """For the gauge, which does not calibrate."""
    return " ".join([verb, *(f"{parameters[name]:.6g}" for name in NAMES), *"0" * len(FEATURES)])


def read(path: str) -> Parameters:
    with open(path) as file:
        return {name: float(value) for name, value in re.findall(r"\.(\w+) = (\S+)F,", file.read())}


def write(path: str, parameters: Parameters, calibration: list[float]) -> None:
    def literal(value: float) -> str:
        return f"{float(f'{value:.3g}')!r}F"

    lines = ["/* Written by `make fit`. */", '#include "model/parameters.h"', "",
             "const struct pf_parameters pf_fitted = {",
             *(f"\t.{name} = {literal(parameters[name])}," for name in NAMES),
             *(f"\t.calibration[{name}] = {literal(weight)},"
               for name, weight in zip(FEATURES, calibration)), "};"]
    with open(path, "w") as file:
        file.write("\n".join(lines) + "\n")
