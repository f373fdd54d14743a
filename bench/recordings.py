"""The simulated recordings that the benchmark reads. They are made once and then kept."""
import os
import subprocess
import sys

import scale

HERE = os.path.dirname(os.path.abspath(__file__))
FIXTURES = os.path.join(os.path.dirname(HERE), "tests", "fixtures", "tune")
SAMPLE_BYTES = 8432
MODEL_MEGABYTES = 10

WORKLOADS = {
    "interpreter": ["lua5.4", f"{FIXTURES}/mixed.lua"],
    "compiler": ["g++", "-std=c++17", "-O2", "-S", "-o", os.devnull, f"{FIXTURES}/interpreter.cpp"],
    "processes": ["sh", f"{HERE}/short-processes.sh"],
    "rustc": ["rustc", "--edition", "2021", "-O", "--emit", "obj", "-o", "rustc.o",
              f"{FIXTURES}/documents.rs"],
}
KINDS = {"pebs": "intel-d", "ibs": "ibs", "pipe": "intel-d,container=pipe",
         "ibs-pipe": "ibs,container=pipe", "zstd": "intel-d,zstd=81"}

# A compilation lasts seconds, and the smallest recording should still see all of its phases.
LEAST_RUN_US = 3_000_000
SHORTEST_INTERVAL_US = 150


class Store:
    def __init__(self, folder: str, simulator: str) -> None:
        self.folder = os.path.abspath(folder)
        self.simulator = os.path.abspath(simulator)
        os.makedirs(self.folder, exist_ok=True)

    def name(self, workload: str, kind: str, megabytes: int) -> str:
        return f"{workload}-{kind}-{megabytes}M.data"

    def path(self, workload: str, kind: str, megabytes: int) -> str:
        return os.path.join(self.folder, self.name(workload, kind, megabytes))

    def make(self, workload: str, wanted: set[tuple[str, int]]) -> None:
        """One traced run makes all the missing kinds and sizes; a size is before compression."""
        missing = {self.name(workload, kind, size): (kind, size * 10**6 // SAMPLE_BYTES)
                   for kind, size in wanted if not os.path.exists(self.path(workload, kind, size))}
        if not missing:
            return
        print(f"recording {', '.join(sorted(missing))}", file=sys.stderr)
        counts = [samples for _, samples in missing.values()]
        interval = max(SHORTEST_INTERVAL_US, LEAST_RUN_US // min(counts))
        outputs = [f"--output={name}.part,{KINDS[kind]},cpus=2,no-truth,samples={samples}"
                   for name, (kind, samples) in missing.items()]
        subprocess.run([self.simulator, "--repeat", f"--samples={max(counts)}",
                        f"--interval={interval}", *outputs, "--", *WORKLOADS[workload]],
                       cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
        for name in missing:
            os.rename(os.path.join(self.folder, f"{name}.part"), os.path.join(self.folder, name))

    def scaled(self, name: str, kind: str, count: int) -> str:
        """A scale case, with the interpreter's samples."""
        path = os.path.join(self.folder, f"{name}-{kind}-{count}.data")
        if not os.path.exists(path):
            if scale.SCALES[name].is_pipe:
                kind = {"pebs": "pipe", "ibs": "ibs-pipe"}[kind]
            self.make("interpreter", {(kind, MODEL_MEGABYTES)})
            scale.make(scale.SCALES[name], count, self.path("interpreter", kind, MODEL_MEGABYTES),
                       path)
        return path

    def zstd_copy(self, plain: str) -> str:
        """The same bytes, as the zstd tool compresses them."""
        packed = plain + ".zst"
        if not os.path.exists(packed):
            subprocess.run(["zstd", "-q", "-1", "-f", plain, "-o", packed + ".part"], check=True)
            os.rename(packed + ".part", packed)
        return packed
