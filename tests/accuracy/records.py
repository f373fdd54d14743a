#!/usr/bin/env python3
"""Print the kernel's records in a file-mode perf.data as JSON lines, for tests to compare.

A sample is split into its misc bits, user registers, stack dump, and a digest of all the rest.
Its events must share one layout.
"""
import hashlib
import json
import struct
import subprocess
import sys
from typing import Any, Iterator

SAMPLE, FIRST_USER_RECORD, COMPRESSED = 9, 64, 81
IDENTIFIER, READ, CALLCHAIN, RAW, BRANCH_STACK, REGS_USER = (1 << n for n in (16, 4, 5, 10, 11, 12))
FIXED_WORDS = 0b11_1100_1111 | IDENTIFIER
FORMAT_TIMES, FORMAT_PER_EVENT, FORMAT_GROUP = 0b11, 0b10100, 0b1000
BRANCH_HW_INDEX, ABI_SIMD = 1 << 17, 4
REGISTER_NAMES = {6: "bp", 7: "sp", 8: "ip", 40: "ssp"}
# A repair may change the general registers, IP and SSP. Not flags, segments or R16 to R31.
CHANGEABLE = {*range(9), *range(16, 24), 40}


def digest(data: bytes) -> str:
    return hashlib.sha1(data).hexdigest()[:16]


def split(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from("<I2xH", data, at)
        yield kind, data[at:at + size]
        at += size


def records(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Those that were compressed come last."""
    offset, size = struct.unpack_from("<QQ", data, 40)
    outer = list(split(data[offset:offset + size]))
    yield from outer
    if packed := b"".join(record[8:] for kind, record in outer if kind == COMPRESSED):
        # perf never ends its frame, of which zstd complains after writing everything.
        yield from split(subprocess.run(["zstd", "-dc"], input=packed, capture_output=True).stdout)


class Layout:
    def __init__(self, data: bytes) -> None:
        attribute, = struct.unpack_from("<Q", data, 24)
        self.type, self.read_format = struct.unpack_from("<QQ", data, attribute + 24)
        self.branch_type, self.mask = struct.unpack_from("<QQ", data, attribute + 72)

    def registers_index(self, words: tuple[int, ...]) -> int:
        at: int = 1 + (self.type & FIXED_WORDS).bit_count()
        if self.type & READ:
            times = (self.read_format & FORMAT_TIMES).bit_count()
            each = 1 + (self.read_format & FORMAT_PER_EVENT).bit_count()
            at += times + (1 + words[at] * each if self.read_format & FORMAT_GROUP else each)
        if self.type & CALLCHAIN:
            at += 1 + words[at]
        if self.type & RAW:
            at += (4 + (words[at] & 0xffffffff)) // 8
        if self.type & BRANCH_STACK:
            at += 1 + bool(self.branch_type & BRANCH_HW_INDEX) + 3 * words[at]
        return at

    def describe(self, record: bytes) -> dict[str, Any]:
        words = struct.unpack(f"<{len(record) // 8}Q", record)
        rest = [len(record), *words[1:]]
        sample: dict[str, Any] = {"misc": words[0] >> 32 & 0xffff, "registers": {}, "dump": None}
        at = self.registers_index(words)
        if self.type & REGS_USER and (abi := words[at]):
            for number in (number for number in range(64) if self.mask >> number & 1):
                at += 1
                if number in CHANGEABLE:
                    sample["registers"][REGISTER_NAMES.get(number, f"#{number}")] = hex(words[at])
                    rest[at] = 0
            at += 1
            if abi & ABI_SIMD:
                at += 4 + words[at] * words[at + 1] + words[at + 2] * words[at + 3]
            if room := words[at] // 8:
                valid = words[at + 1 + room]
                sample["dump"] = digest(record[8 * at + 8:][:valid])
                sample["past_dump"] = digest(record[8 * at + 8:][valid:8 * room])
                rest[at + 1:at + 2 + room] = []
        return {**sample, "rest": digest(struct.pack(f"<{len(rest)}Q", *rest))}


def main() -> None:
    with open(sys.argv[1], "rb") as file:
        data = file.read()
    layout = Layout(data)
    for kind, record in records(data):
        if kind == SAMPLE:
            print(json.dumps({"type": kind, **layout.describe(record)}))
        elif kind < FIRST_USER_RECORD:
            print(json.dumps({"type": kind, "rest": digest(record)}))


if __name__ == "__main__":
    main()
