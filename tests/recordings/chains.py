#!/usr/bin/env python3
"""Count a program's samples whose frame-pointer chain its disassembly allows, and print JSON.

Such a chain starts in the sampled function, has a caller, and holds only calls that can be made.
It ends where it leaves all code. The program must be position-independent, with its symbols.
"""
import bisect
import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

import perfdata
from perfdata import u64

CONTEXT_USER = 2**64 - 512
PROT_EXEC = 4
ANYWHERE = "*"
OUTSIDE = "another object"


class Program:
    def __init__(self, path: str) -> None:
        self.starts: list[int] = []
        self.names: list[str] = []
        self.calls: dict[int, str] = {}  # by return address
        self.jumps: dict[str, set[str]] = {}
        listing = subprocess.check_output(["objdump", "-d", "--insn-width=16", path], text=True)
        for line in listing.splitlines():
            if found := re.fullmatch(r"([0-9a-f]+) <(.*)>:", line):
                self.starts.append(int(found[1], 16))
                self.names.append(found[2])
                self.jumps[found[2]] = {OUTSIDE} if found[2].endswith("@plt") else set()
            elif found := re.match(r" *(\w+):\t([\w ]+)\t(?:\w+ )?(call|j\w+) +(\*|\w+ <([^+>]+))",
                                   line):
                self.add_transfer(int(found[1], 16) + len(found[2].split()), found[3],
                                  found[5] or ANYWHERE)

    def add_transfer(self, end: int, mnemonic: str, target: str) -> None:
        if mnemonic == "call":
            self.calls[end] = target
        elif target != ANYWHERE:
            self.jumps[self.names[-1]].add(target)

    def function_at(self, address: int | None) -> str:
        return OUTSIDE if address is None else self.names[bisect.bisect(self.starts, address) - 1]

    def can_call(self, return_address: int | None, callee: str) -> bool:
        if return_address is None:
            return callee in ("main", OUTSIDE)
        reached = [self.calls[return_address]] if return_address in self.calls else []
        for function in reached:
            reached += self.jumps.get(function, set()) - set(reached)
        return callee in reached or ANYWHERE in reached

    def starts_at(self, ip: int, chain: list[int | None]) -> bool:
        return bool(chain) and self.function_at(chain[0]) == self.function_at(ip)

    def allows(self, ip: int, chain: list[int | None]) -> bool:
        return (len(chain) > 1 and self.starts_at(ip, chain)
                and all(self.can_call(caller, self.function_at(callee))
                        for callee, caller in zip(chain, chain[1:])))


def user_chain(recording: perfdata.Recording, sample: bytes) -> list[int]:
    at = 8 + 8 * (u64(recording.events[0].attr, 24) & 0x103cf).bit_count()
    entries = [u64(sample, at + 8 + 8 * index) for index in range(u64(sample, at))]
    return entries[entries.index(CONTEXT_USER) + 1:] if CONTEXT_USER in entries else []


def main() -> None:
    recording, path = perfdata.load(Path(sys.argv[1])), sys.argv[2]
    program = Program(path)
    code = [record for record in recording.records
            if perfdata.kind(record) == perfdata.MMAP2 and u64(record, 64) & PROT_EXEC]
    own = next(record for record in code if f"/{Path(path).name}\0".encode() in record)
    start, size, offset = (u64(own, at) for at in (16, 24, 32))

    def is_code(address: int) -> bool:
        return any(0 <= address - u64(record, 16) < u64(record, 24) for record in code)

    def in_program(address: int) -> int | None:
        return address - start + offset if 0 <= address - start < size else None

    samples = [(ip, [in_program(entry)
                     for entry in itertools.takewhile(is_code, user_chain(recording, sample))])
               for sample in recording.samples() if (ip := in_program(u64(sample, 8)))]
    print(json.dumps({"samples": len(samples),
                      "allowed": sum(program.allows(*sample) for sample in samples),
                      "start_here": sum(program.starts_at(*sample) for sample in samples)}))


if __name__ == "__main__":
    main()
