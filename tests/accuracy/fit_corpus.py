"""The recordings that the model is fitted on: the tune set, and the survey's first rounds."""
import concurrent.futures
import os
import sys

import survey
import workloads
from workloads import Workload

SURVEY_ROUNDS = 5
LONG_SKIDS = ["ibs", "zen4-address", "ibs-address", "ibs-new-address"]
SAMPLES = 1500


def programs() -> list[tuple[Workload, list[str]]]:
    """Each with its regimes. Those of the survey take turns, which keeps the fit short."""
    surveyed = [one for some in survey.ROUNDS[:SURVEY_ROUNDS] for one in some
                if not one.needs_resolve]
    return ([(one, [*LONG_SKIDS, "one-step", "late-bytes"]) for one in workloads.SETS["tune"]]
            + [(one, [LONG_SKIDS[turn % len(LONG_SKIDS)]]) for turn, one in enumerate(surveyed)])


def record(corpus: str, simulator: str) -> list[str]:
    """Makes those that are missing, and returns the paths of all."""
    paths = []
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = []
        for workload, regimes in programs():
            if tool := workloads.missing_tool(workload):
                print(f"skipping {workload.name}: {tool} is not installed", file=sys.stderr)
                continue
            folder = os.path.abspath(os.path.join(corpus, "fit", workload.name))
            jobs.append(pool.submit(workloads.record, workload, folder, os.path.abspath(simulator),
                                    SAMPLES, regimes))
            paths += [os.path.join(folder, f"{regime}.data") for regime in regimes]
        for job in jobs:
            job.result()
    return paths
