"""The stacks that other programs show for a recording."""
import functools
import glob
import itertools
import json
import os
import re
import shutil
import struct
import subprocess
import tempfile
from typing import Callable, Iterator

import elf
from stacks import Frame, Key, Mapping, Space, Stack, Truth, frame_at

MOST_FRAMES = "1024"
PerfFrame = tuple[str, int]  # a path, and an offset or an address
Reader = Callable[[str, dict[Key, Truth]], dict[Key, Stack]]


def output_of(command: list[str]) -> bytes:
    result = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    if result.returncode:
        raise SystemExit(f"{' '.join(command)} exited {result.returncode}:\n"
                         + result.stderr.decode(errors="replace"))
    return result.stdout


def perf_samples(path: str) -> Iterator[tuple[Key, list[PerfFrame]]]:
    """Reading the kernel's symbols would take longer than a small recording does."""
    text = output_of(["perf", "script", "--force", "--input", path, "--no-inline", "--ns",
                      "--kallsyms", os.devnull, "--no-demangle", "--max-stack", MOST_FRAMES,
                      "--fields", "tid,time,ip,dso"])
    for paragraph in text.decode(errors="replace").split("\n\n"):
        if paragraph.strip():
            head, *lines = paragraph.strip("\n").split("\n")
            tid, time = head.split()[:2]
            yield ((int(tid), int(time.rstrip(":").replace(".", ""))),
                   list(map(parse_perf_frame, lines)))


@functools.cache
def parse_perf_frame(line: str) -> PerfFrame:
    """The line is NUMBER (PATH), with a symbol between them if the recording is a pipe."""
    return line.partition(" (")[2][:-1], int(line.split()[0], 16)


def by_offset(frames: list[PerfFrame], _: Truth) -> Stack:
    return tuple(filter(None, (frame_at(*frame) for frame in frames)))


def by_address(frames: list[PerfFrame], truth: Truth) -> Stack:
    return truth.space.stack([address for _, address in frames])


def read_with_perf(path: str, truths: dict[Key, Truth]) -> dict[Key, Stack]:
    """perf 6.1 prints file offsets, and 6.12 run-time addresses. In a large program without PIE
    a number can be either, so the reading that finds the sampled instructions is taken."""
    samples = {key: frames for key, frames in reversed(list(perf_samples(path))) if key in truths}
    reading = max(by_offset, by_address, key=lambda read: sum(
        read(frames[:1], truths[key]) == truths[key].stack[:1] for key, frames in samples.items()))
    return {key: reading(frames, truths[key]) for key, frames in samples.items()}


def find_perfparser() -> str | None:
    patterns = ["/usr/lib/*/libexec/hotspot-perfparser", "/usr/libexec/hotspot-perfparser"]
    return shutil.which("hotspot-perfparser") or next(
        (path for pattern in patterns for path in glob.glob(pattern)), None)


def perfparser_samples(path: str, *options: str) -> Iterator[tuple[Key, list[int]]]:
    """Decodes the event stream of hotspot 1.3 to 1.6: run-time addresses, leaf first."""
    location_event, sample_event = 3, 13
    program = find_perfparser()
    if not program:
        raise SystemExit("hotspot-perfparser is not installed (Debian package: hotspot)")
    with tempfile.TemporaryDirectory() as folder:
        stream = os.path.join(folder, "stream")
        output_of([program, "--input", path, "--max-frames", MOST_FRAMES, "--output", stream,
                   *options])
        with open(stream, "rb") as file:
            data = file.read()
    addresses = {}
    at = 16
    while at < len(data):
        size, kind = struct.unpack_from("<IB", data, at)
        if kind == location_event:
            location, address = struct.unpack_from(">iQ", data, at + 5)
            addresses[location] = address
        elif kind == sample_event:
            tid, time, count = struct.unpack_from(">4xIQ4xI", data, at + 5)
            locations = struct.unpack_from(f">{count}i", data, at + 29)
            yield (tid, time), [addresses[one] for one in locations if one in addresses]
        at += 4 + size


def read_with_perfparser(path: str, truths: dict[Key, Truth]) -> dict[Key, Stack]:
    return {key: truths[key].space.stack(addresses)
            for key, addresses in perfparser_samples(path) if key in truths}


def samply_frame(path: str, address: int) -> Frame | None:
    """Addresses count from the first segment's."""
    binary = elf.load(path)
    address += binary.base if binary else 0
    return Frame(path, binary.function_of(address), address) if binary else None


def samply_samples(path: str) -> Iterator[tuple[Key, Stack]]:
    """Its times are sums of floats, so these keys are in microseconds."""
    with tempfile.TemporaryDirectory() as folder:
        output_of(["samply", "import", "--save-only", "--output", f"{folder}/profile.json", path])
        with open(f"{folder}/profile.json") as file:
            profile = json.load(file)
    for thread in profile["threads"]:
        frames, stacks, samples = thread["frameTable"], thread["stackTable"], thread["samples"]
        resources = [thread["funcTable"]["resource"][function] for function in frames["func"]]
        known = [samply_frame(profile["libs"][thread["resourceTable"]["lib"][resource]]["path"], at)
                 if resource >= 0 else None for resource, at in zip(resources, frames["address"])]
        for time, index in zip(itertools.accumulate(samples["timeDeltas"]), samples["stack"]):
            stack = []
            while index is not None:
                stack.append(known[stacks["frame"][index]])
                index = stacks["prefix"][index]
            yield (int(float(thread["tid"])), round(time * 1000)), tuple(filter(None, stack))


def read_with_samply(path: str, truths: dict[Key, Truth]) -> dict[Key, Stack]:
    keys = {(tid, round(time / 1000)): (tid, time) for tid, time in truths}
    return {keys[key]: stack for key, stack in samply_samples(path) if key in keys}


def code_in(path: str) -> Space:
    """The executable mappings of all processes, at all times; the latest first."""
    text = output_of(["perf", "script", "--force", "--input", path, "--show-mmap-events",
                      "--kallsyms", os.devnull, "--fields", "tid"]).decode(errors="replace")
    space = Space()
    for start, size, offset, name in reversed(
            re.findall(r"MMAP2 .*?\[(\w+)\((\w+)\) @ (\w+) .*\]: ..x. (.*)", text)):
        space.mappings.append(Mapping(int(start, 0), int(start, 0) + int(size, 0), int(offset, 0),
                                      name))
    return space


def viewers_stacks(path: str) -> dict[str, dict[Key, Stack]]:
    """What hotspot and samply show, if they are installed, where no truth is known."""
    stacks = {}
    if find_perfparser():
        space = code_in(path)
        stacks["hotspot"] = {key: space.stack(frames) for key, frames in perfparser_samples(path)}
    if shutil.which("samply"):
        stacks["samply"] = dict(samply_samples(path))
    return stacks


READERS: dict[str, Reader] = {"perf": read_with_perf, "perfparser": read_with_perfparser,
                              "samply": read_with_samply}
