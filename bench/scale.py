"""Recordings of a busy machine: one program's samples, among many mappings or processes."""
import itertools
import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path
from typing import Callable, Iterator, NamedTuple

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests" / "recordings"))
import perfdata  # noqa: E402

PAGE = 4096
FREE_ADDRESS = 0x700000000000
FIRST_PID = 1_000_000
USER = 2
RECORDS_PER_ROUND = 4096
PARENT_LIBRARIES = 300


class Machine:
    """Makes records, each later than the last, in the format of a recording of one process."""

    def __init__(self, model: str, folder: str) -> None:
        self.recording = perfdata.load(Path(model))
        self.folder = folder
        samples = self.recording.samples()
        self.time_at = perfdata.Sample(self.recording, samples[0]).time_at
        self.time = max(perfdata.u64(sample, self.time_at) for sample in samples)
        self.pid = self.pid_of(samples[0])
        self.samples = itertools.cycle(one for one in samples if self.pid_of(one) == self.pid)
        left_out = (perfdata.SAMPLE, perfdata.EXIT, perfdata.ROUND)
        self.start = [one for one in self.recording.records if perfdata.kind(one) not in left_out]
        # What follows the pid, tid and time at the end of any record but a sample.
        fields = perfdata.u64(self.recording.events[0].attr, 24)
        mapping = next(record for record in self.start if perfdata.kind(record) == perfdata.MMAP2)
        self.trailer = mapping[len(mapping) - 8 * (fields & 0x102c0).bit_count():]

    def pid_of(self, sample: bytes) -> int:
        return perfdata.u64(sample, self.time_at - 8) & 0xffffffff

    def stamp(self, pid: int) -> bytes:
        self.time += 1000
        return struct.pack("<IIQ", pid, pid, self.time)

    def sample(self, pid: int) -> bytes:
        record = next(self.samples)
        return record[:self.time_at - 8] + self.stamp(pid) + record[self.time_at + 8:]

    def event(self, kind: int, pid: int, body: bytes) -> bytes:
        return perfdata.make_record(kind, body + self.stamp(pid) + self.trailer, USER)

    def map(self, pid: int, number: int, path: str) -> bytes:
        """At falling addresses, and none beside another."""
        name = path.encode() + bytes(8 - len(path.encode()) % 8)
        where = perfdata.words(FREE_ADDRESS - 4 * PAGE * number, PAGE, PAGE, 0, 0, 0)
        return self.event(perfdata.MMAP2, pid,
                          struct.pack("<II", pid, pid) + where + struct.pack("<II", 5, 2) + name)

    def task(self, kind: int, pid: int) -> bytes:
        return self.event(kind, pid, struct.pack("<4IQ", pid, self.pid, pid, self.pid, self.time))

    def library(self, number: int) -> str:
        first, path = (os.path.join(self.folder, f"lib{n}.so") for n in (0, number))
        if not os.path.exists(first):
            os.makedirs(self.folder, exist_ok=True)
            subprocess.run(["cc", "-shared", "-nostdlib", "-s", "-xc", "-", "-o", first],
                           input=b"int small(int x) { return x + 1; }", check=True)
        if not os.path.exists(path):
            shutil.copy(first, path)
        return path


def jit(machine: Machine, count: int) -> Iterator[bytes]:
    for number in range(count):
        yield machine.map(machine.pid, number, "//anon")
        if number % 10 == 9:
            yield machine.sample(machine.pid)


def jit_on_cpus(machine: Machine, count: int) -> Iterator[bytes]:
    """In each round, 16 buffers are drained in turn."""
    records = jit(machine, count)
    while one_round := list(itertools.islice(records, RECORDS_PER_ROUND)):
        for cpu in range(16):
            yield from one_round[cpu::16]
        yield perfdata.make_record(perfdata.ROUND)


def rounds(machine: Machine, count: int) -> Iterator[bytes]:
    """That many processes that live on, and as many rounds with a short one."""
    for pid in range(FIRST_PID, FIRST_PID + count):
        yield machine.task(perfdata.FORK, pid)
    for pid in range(FIRST_PID + count, FIRST_PID + 2 * count):
        yield machine.task(perfdata.FORK, pid)
        yield machine.sample(pid)
        yield machine.task(perfdata.EXIT, pid)
        yield perfdata.make_record(perfdata.ROUND)


def children(machine: Machine, count: int) -> Iterator[bytes]:
    for number in range(PARENT_LIBRARIES):
        yield machine.map(machine.pid, number, machine.library(number))
    for pid in range(FIRST_PID, FIRST_PID + count):
        yield machine.task(perfdata.FORK, pid)
        yield machine.map(pid, PARENT_LIBRARIES, machine.library(PARENT_LIBRARIES))
        yield machine.sample(pid)


def objects(machine: Machine, count: int) -> Iterator[bytes]:
    for number in range(count):
        yield machine.map(machine.pid, number, machine.library(number))
        if number % 10 == 9:
            yield machine.sample(machine.pid)


class Scale(NamedTuple):
    records: Callable[[Machine, int], Iterator[bytes]]
    size: int  # the smaller of the two
    is_pipe: bool = False


SCALES = {
    "jit": Scale(jit, 20_000),
    "jit-16-cpus": Scale(jit_on_cpus, 20_000),
    "rounds": Scale(rounds, 2000, is_pipe=True),
    "children": Scale(children, 2000),
    "objects": Scale(objects, 3500),
}


def make(scale: Scale, count: int, model: str, path: str) -> None:
    """The model must be a pipe's recording if the scale is."""
    machine = Machine(model, os.path.join(os.path.dirname(os.path.abspath(path)), "objects"))
    machine.recording.records = [*machine.start, *scale.records(machine, count)]
    Path(path + ".part").write_bytes(perfdata.encode(machine.recording))
    os.rename(path + ".part", path)
