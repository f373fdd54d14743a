#!/usr/bin/env python3
"""Run pebs-fixup on seeded truncations and corruptions of some recordings.

Each run must end within the time limit and the memory cap, either with exit 0 and an output that
a second run accepts, or with exit 2, a message with an offset, and nothing left behind.
"""
import argparse
import collections
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import perfdata

SECONDS = 10
EDGES = (0, 1, 7, 8, 16, 0x7f, 0xff, 0xfff8, 0xffff, 1 << 31, (1 << 32) - 1, 1 << 63, (1 << 64) - 8)
OPTIONS: list[list[str]] = [
    [], [], ["--salvage"], ["--resolve"], ["-z"], ["--no-compress"], ["--verify", "-j1"]]


def hot_spots(data: bytes) -> list[int]:
    """Where structure is: most of a recording's bytes are stack, which nothing has to trust."""
    is_pipe = data.startswith(perfdata.PIPE_HEADER)
    at = 16 if is_pipe else perfdata.u64(data, 40)
    end = len(data) if is_pipe else at + perfdata.u64(data, 48)
    spots = list(range(0, at, 8)) + list(range(end, min(len(data), end + 1024), 8))
    for record in perfdata.split(data[at:end]):
        spots += [at, at + 4, at + 6, at + len(record) - 8, at + len(record) - 16]
        spots += range(at + 8, at + min(len(record), 320), 56)
        at += len(record)
    return spots


def damage(data: bytes, spots: list[int], rng: random.Random) -> bytes:
    result = bytearray(data)
    for _ in range(rng.choice((1, 1, 1, 2, 8))):
        at = rng.choice(spots) if rng.random() < 0.7 else rng.randrange(len(data))
        width, how = rng.choice((1, 2, 4, 8)), rng.randrange(10)
        if how < 2:
            del result[at + rng.randrange(8):]
        elif how < 6:
            result[at:at + width] = rng.choice(EDGES).to_bytes(8, "little")[:width]
        elif how < 8:
            result[at:at + width] = rng.randbytes(width)
        elif how < 9:
            result[at:at + 512] = bytes(len(result[at:at + 512]))
        else:
            del result[at:at + width]
    return bytes(result)


class Tool:
    def __init__(self, command: list[str], cap: int) -> None:
        self.command, self.cap = command, cap

    def limit(self) -> None:
        if self.cap:
            resource.setrlimit(resource.RLIMIT_AS, (self.cap, self.cap))

    def run(self, arguments: list[str], stdin: bytes) -> tuple[int, str]:
        try:
            done = subprocess.run(self.command + arguments, input=stdin, capture_output=True,
                                  timeout=SECONDS, preexec_fn=self.limit, check=False)
        except subprocess.TimeoutExpired:
            return -1, "timed out"
        return done.returncode, done.stderr.decode(errors="replace")


def try_one(tool: Tool, data: bytes, rng: random.Random) -> str:
    """Returns "accepted", "refused", or what went wrong."""
    with tempfile.TemporaryDirectory() as name:
        source, output = Path(name, "in"), Path(name, "out")
        source.write_bytes(data)
        options, piped = rng.choice(OPTIONS), rng.random() < 0.3
        code, message = tool.run([*options, "-" if piped else str(source), "-o", str(output)],
                                 data if piped else b"")
        left = sorted(path.name for path in Path(name).iterdir())
        if source.read_bytes() != data:
            return "the input changed"
        if code == 2 and left == ["in"] and "offset" in message:
            return "refused"
        if code in (0, 1 if "--verify" in options else 0) and left == ["in", "out"]:
            code, message = tool.run(["-n", str(output)], b"")
            return f"its own output gave exit {code}: {message}" if code else "accepted"
        return f"{options} gave exit {code} and left {left}: {message}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, nargs="+")
    parser.add_argument("--symfs", required=True, help="a copy of the recordings' binaries")
    parser.add_argument("--runs", type=int, default=5000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--cap", type=int, default=1024, help="MiB of address space, or 0")
    options = parser.parse_args()

    tool = Tool(["pebs-fixup", "-q", "-j2", "--symfs", options.symfs], options.cap << 20)
    originals = [(data, hot_spots(data)) for data in map(Path.read_bytes, options.recordings)]
    outcomes: collections.Counter[str] = collections.Counter()
    for seed in range(options.first_seed, options.first_seed + options.runs):
        rng = random.Random(seed)
        data = damage(*rng.choice(originals), rng)
        outcome = try_one(tool, data, rng)
        if outcome not in ("accepted", "refused"):
            Path(f"seed-{seed}.data").write_bytes(data)
            print(f"seed {seed}: {outcome}", flush=True)
            outcome = "failed"
        outcomes[outcome] += 1
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items())))
    sys.exit("failed" in outcomes)


if __name__ == "__main__":
    main()
