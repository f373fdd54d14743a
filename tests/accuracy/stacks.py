"""Frames and stacks, and the true ones that the simulator writes (see tests/sim/truth.h)."""
import functools
import os
from typing import NamedTuple

import elf


class Frame(NamedTuple):
    path: str
    function: int  # link-time addresses
    address: int

    def name(self) -> str:
        binary = elf.load(self.path)
        name = binary.names.get(self.function) if binary else None
        return name or f"sub_{self.function:x}"

    def __str__(self) -> str:
        return (f"{self.name()} +{self.address - self.function:#x} "
                f"({os.path.basename(self.path)} {self.address:#x})")


Stack = tuple[Frame, ...]  # leaf first
Key = tuple[int, int]  # thread id, and time in nanoseconds


class Mapping(NamedTuple):
    start: int
    end: int
    offset: int
    path: str


class Space:
    """The code of one process at one time."""

    def __init__(self) -> None:
        self.mappings: list[Mapping] = []
        self.known: dict[int, Frame | None] = {}

    def frame(self, address: int) -> Frame | None:
        if address not in self.known:
            self.known[address] = next((frame_at(m.path, address - m.start + m.offset)
                                        for m in self.mappings if m.start <= address < m.end), None)
        return self.known[address]

    def stack(self, addresses: list[int]) -> Stack:
        return tuple(filter(None, map(self.frame, addresses)))


class Truth(NamedTuple):
    space: Space
    skid: int  # instructions
    needed: int  # frames that a right stack shows
    stack: Stack
    end_addresses: str
    has_cfi: bool  # the sampled instruction

    @property
    def reaches_root(self) -> bool:
        return self.needed == len(self.stack)

    def end_stack(self) -> Stack:
        return self.space.stack(parse_addresses(self.end_addresses))


@functools.cache
def frame_at(path: str, offset: int) -> Frame | None:
    """None outside the code of any object, which is where perf ends an unwind that has died."""
    binary = elf.load(path)
    address = binary.address_of(offset) if binary else None
    if binary is None or address is None:
        return None
    return Frame(path, binary.function_of(address), address)


def has_cfi(frame: Frame | None) -> bool:
    binary = frame and elf.load(frame.path)
    return bool(frame and binary and not binary.lacks_cfi(frame.address))


def parse_addresses(text: str) -> list[int]:
    return [int(word, 16) for word in text.split(",")]


def read_truth(path: str) -> dict[Key, Truth]:
    spaces: dict[str, Space] = {}
    samples = {}
    space = Space()
    with open(path) as lines:
        for line in lines:
            kind, rest = line.rstrip("\n").split(" ", 1)
            if kind == "sample":
                pid, tid, time, skid, _, needed, stack, end, *_ = rest.split()
                own, addresses = spaces[pid], parse_addresses(stack)
                samples[int(tid), int(time)] = Truth(
                    own, int(skid), len(own.stack(addresses[:int(needed)])), own.stack(addresses),
                    end, has_cfi(own.frame(addresses[0])))
            elif kind == "space":
                space = spaces[rest] = Space()
            elif kind == "code":
                start, end, offset, name = rest.split(" ", 3)
                space.mappings.append(Mapping(int(start, 16), int(end, 16), int(offset, 16), name))
            elif kind == "inherit":
                child, parent = rest.split()
                spaces[child] = spaces[parent]
    return samples


def selector(key: Key) -> str:
    """As `perf script --ns` prints it, and `pebs-fixup --explain` takes it."""
    return f"{key[0]}@{key[1] // 10**9}.{key[1] % 10**9:09}"
