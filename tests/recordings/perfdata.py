"""A perf.data in memory, for tests to inspect and edit. It shares no code with the product."""
from __future__ import annotations

import ctypes
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator

MMAP, COMM, EXIT, FORK, SAMPLE, MMAP2 = 1, 3, 4, 7, 9, 10
ATTR, TRACING_DATA, ROUND, AUXTRACE, FEATURE, COMPRESSED, COMPRESSED2 = 64, 66, 68, 71, 80, 81, 83
F_ARCH, F_CMDLINE, F_AUXTRACE, F_DIR_FORMAT, F_COMPRESSED = 6, 11, 18, 24, 27
MARKS = 1 << 8 | 1 << 11
STATEMENTS = 0xf8 | 1 << 9 | 1 << 10
HEADER = struct.Struct("<8s8Q32s")
PIPE_HEADER = b"PERFILE2" + struct.pack("<Q", 16)


def u64(data: bytes | bytearray, at: int) -> int:
    return int.from_bytes(data[at:at + 8], "little")


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def kind(record: bytes) -> int:
    return int.from_bytes(record[:4], "little")


def misc(record: bytes) -> int:
    return int.from_bytes(record[4:6], "little")


def make_record(record_kind: int, body: bytes = b"", flags: int = 0) -> bytes:
    return struct.pack("<IHH", record_kind, flags, 8 + len(body)) + body


class ZstdBuffer(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_char_p), ("size", ctypes.c_size_t), ("pos", ctypes.c_size_t)]


class ZstdStream:
    """The zstd tool will not take a frame that is never closed, so this calls the library."""

    def __init__(self) -> None:
        self.library = ctypes.CDLL("libzstd.so.1")
        self.library.ZSTD_createDCtx.restype = ctypes.c_void_p
        self.context = ctypes.c_void_p(self.library.ZSTD_createDCtx())
        self.room = ctypes.create_string_buffer(1 << 20)

    def feed(self, data: bytes) -> bytes:
        source = ZstdBuffer(data, len(data), 0)
        result = b""
        while True:
            sink = ZstdBuffer(ctypes.cast(self.room, ctypes.c_char_p), len(self.room), 0)
            if self.library.ZSTD_decompressStream(self.context, ctypes.byref(sink),
                                                  ctypes.byref(source)) < 0:
                raise ValueError("the compressed data is corrupt")
            result += ctypes.string_at(self.room, sink.pos)
            if source.pos == source.size and sink.pos < sink.size:
                return result


def split(data: bytes) -> Iterator[bytes]:
    """The whole records at the start of data, each with any payload that follows it."""
    at = 0
    while at + 8 <= len(data):
        record_kind, _, size = struct.unpack_from("<IHH", data, at)
        if record_kind == AUXTRACE:
            size += u64(data, at + 8)
        elif record_kind == TRACING_DATA:
            size += u64(data, at + 8) & 0xffffffff
        if size < 8 or at + size > len(data):
            return
        yield data[at:at + size]
        at += size


def unpack(data: bytes) -> Iterator[bytes]:
    stream, pending = ZstdStream(), b""
    for record in split(data):
        if kind(record) not in (COMPRESSED, COMPRESSED2):
            yield record
            continue
        payload = record[8:] if kind(record) == COMPRESSED else record[16:16 + u64(record, 8)]
        pending += stream.feed(payload)
        inner = list(split(pending))
        pending = pending[sum(map(len, inner)):]
        yield from inner


@dataclass
class Event:
    attr: bytes
    ids: bytes


@dataclass
class Recording:
    container: str = "file"
    attrs_last: bool = False  # to be laid out as perf inject does from a pipe
    compression: set[int] = field(default_factory=set)
    events: list[Event] = field(default_factory=list)
    features: dict[int, bytes] = field(default_factory=dict)
    records: list[bytes] = field(default_factory=list)

    def add_data(self, data: bytes) -> None:
        self.compression |= {kind(record) for record in split(data)} & {COMPRESSED, COMPRESSED2}
        self.records += unpack(data)

    def samples(self) -> list[bytes]:
        return [record for record in self.records if kind(record) == SAMPLE]


def load_pipe(data: bytes) -> Recording:
    recording = Recording("pipe")
    recording.add_data(data[len(PIPE_HEADER):])
    for record in recording.records:
        if kind(record) == ATTR:
            end = 8 + (u64(record, 8) >> 32)
            recording.events.append(Event(record[8:end], record[end:]))
        elif kind(record) == FEATURE and len(record) > 16:
            recording.features[u64(record, 8)] = record[16:]
    return recording


def load_file(data: bytes) -> Recording:
    def section(at: int) -> bytes:
        assert u64(data, at) + u64(data, at + 8) <= len(data), "a section lies past the end"
        return data[u64(data, at):u64(data, at) + u64(data, at + 8)]

    _, _, entry, attrs, attrs_size, start, size, _, _, bits = HEADER.unpack_from(data)
    recording = Recording()
    for end in range(attrs + entry - 16, attrs + attrs_size, entry):
        recording.events.append(Event(data[end + 16 - entry:end], section(end)))
    present = [bit for bit in range(256) if int.from_bytes(bits, "little") >> bit & 1]
    for index, bit in enumerate(present):
        recording.features[bit] = section(start + size + 16 * index)
    assert sum(map(len, split(data[start:start + size]))) == size, "the data is not whole records"
    recording.add_data(data[start:start + size])
    return recording


def load(path: Path) -> Recording:
    if not path.is_dir():
        data = path.read_bytes()
        return load_pipe(data) if data.startswith(PIPE_HEADER) else load_file(data)
    recording = load(path / "data")
    recording.container = "directory"
    for part in sorted(path.glob("data.*"), key=lambda name: int(name.suffix[1:])):
        recording.add_data(part.read_bytes())
    return recording


def encode_attrs(events: list[Event], at: int) -> tuple[bytes, int]:
    """The ids and then the attrs, to lie at that offset; and the offset of the attrs."""
    ids = table = b""
    for event in events:
        table += event.attr + words(at + len(ids), len(event.ids))
        ids += event.ids
    return ids + table, at + len(ids)


def encode(recording: Recording) -> bytes:
    """Uncompressed, and as one file."""
    attrs_last = recording.attrs_last
    data = b"".join(recording.records)
    if recording.container == "pipe":
        return PIPE_HEADER + data
    features = {bit: body for bit, body in sorted(recording.features.items())
                if bit not in (F_COMPRESSED, F_DIR_FORMAT)}
    front, attrs = (bytes(4096), 0) if attrs_last else encode_attrs(recording.events, HEADER.size)
    start = HEADER.size + len(front)
    at = start + len(data) + 16 * len(features)
    table = b""
    for body in features.values():
        table += words(at, len(body))
        at += len(body)
    back, attrs = encode_attrs(recording.events, at) if attrs_last else (b"", attrs)
    entry = len(recording.events[0].attr) + 16
    bits = sum(1 << bit for bit in features).to_bytes(32, "little")
    header = HEADER.pack(b"PERFILE2", HEADER.size, entry, attrs, entry * len(recording.events),
                         start, len(data), 0, 0, bits)
    return header + front + data + table + b"".join(features.values()) + back


class Sample:
    """Where the fields of a sample with user registers and a dump are, by its first event."""

    def __init__(self, recording: Recording, record: bytes) -> None:
        attr = recording.events[0].attr
        fields, read_format, branch_type = u64(attr, 24), u64(attr, 32), u64(attr, 72)
        self.record, self.mask = record, u64(attr, 80)
        self.time_at = 8 + 8 * (fields & 0x10003).bit_count()
        at = 8 + 8 * (fields & 0x103cf).bit_count()
        if fields & 1 << 4:
            count = u64(record, at) if read_format & 8 else 1
            at += 8 * ((read_format & 0xb).bit_count()
                       + count * (1 + (read_format & 0x14).bit_count()))
        self.chain_at = at
        if fields & 1 << 5:
            at += 8 + 8 * u64(record, at)
        if fields & 1 << 10:
            at += 4 + (u64(record, at) & 0xffffffff)
        if fields & 1 << 11:
            at += 8 + 8 * (branch_type >> 17 & 1) + 24 * u64(record, at)
        self.abi_at, abi = at, u64(record, at)
        at += 8 + (8 * self.mask.bit_count() if abi else 0)
        if abi & 4:
            vectors, vector_words, masks, mask_words = struct.unpack_from("<4Q", record, at)
            at += 8 * (4 + vectors * vector_words + masks * mask_words)
        self.time, self.size = u64(record, self.time_at), u64(record, at)
        self.dump_at = at + 8
        self.tail_at = self.dump_at + (self.size + 8 if self.size else 0)
        self.stack = record[self.dump_at:][:u64(record, self.tail_at - 8)]

    def register(self, number: int) -> int:
        return u64(self.record, self.abi_at + 8 + 8 * (self.mask % (1 << number)).bit_count())
