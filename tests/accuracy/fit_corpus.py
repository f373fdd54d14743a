"""The recordings that the model is fitted on: the tune set, the survey's first rounds, and some
generated programs."""
import concurrent.futures
import os
import sys

import frame_pointers
import generator
import survey
import workloads
from accuracy import Corpus

SURVEY_ROUNDS = 5
LONG_SKIDS = ["ibs", "zen4-address", "ibs-address", "zen4-timed"]
OTHER_SKIDS = ["late-bytes", "ibs-new-address", "one-step"]


def plan(corpus: Corpus) -> list[tuple[str, workloads.Workload, int, list[str]]]:
    """Sets, programs, sizes and regimes. The regimes take turns, which keeps the fit short."""
    surveyed = [one for some in survey.ROUNDS[:SURVEY_ROUNDS] for one in some
                if not one.needs_resolve]
    wanted = [("survey", one, workloads.SMALL, [LONG_SKIDS[turn % 4]])
              for turn, one in enumerate(surveyed)]
    for turn, one in enumerate(workloads.SETS["tune"]):
        wanted += [("tune", one, workloads.SMALL, [LONG_SKIDS[turn % 4], OTHER_SKIDS[turn % 3]]),
                   ("tune", one, workloads.LARGE, [LONG_SKIDS[turn % 4 - 1]])]
    return wanted + [("generated", generator.write(generator.program_of(seed), corpus.folder),
                      workloads.SMALL, [LONG_SKIDS[seed % 4]]) for seed in generator.FITTED_SEEDS]


def weight_in_calibration(recording: str) -> int:
    """Generated programs have little but hard parts. At full weight they make the tool less sure
    of real programs than it should be."""
    return 1 if f"/generated-{workloads.SMALL}/" in recording else 16


def record(corpus: Corpus) -> list[str]:
    """Makes those that are missing, and returns the paths of all."""
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = []
        for name, workload, samples, regimes in plan(corpus):
            if tool := workloads.missing_tool(workload):
                print(f"skipping {workload.name}: {tool} is not installed", file=sys.stderr)
            else:
                jobs.append((pool.submit(corpus.record, name, workload, samples), regimes))
        return [os.path.join(job.result(), f"{regime}.data")
                for job, regimes in jobs for regime in regimes]


def record_chains(corpus: Corpus) -> list[str]:
    """Those after a long skid, which only the calibration is fitted on."""
    return [f"{frame_pointers.record(corpus.folder, os.path.abspath(corpus.simulator), one)}/{name}"
            for one in frame_pointers.SETS["tune"] if not workloads.missing_tool(one)
            for name in ("zen3-g.data", "zen4-g.data")]
