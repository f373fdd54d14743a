#!/usr/bin/env python3
"""Print one aspect of a recording, in a form for cmp and grep."""
import argparse
import zlib
from pathlib import Path
from typing import Iterator

import perfdata
from perfdata import MARKS, STATEMENTS, Recording, Sample, kind, misc, u64

SSP = 40


def container(recording: Recording, _: Path) -> Iterator[str]:
    """Its container, the types of its compressed records, and the level that it declares."""
    feature = recording.features.get(perfdata.F_COMPRESSED)
    level = [f"level={u64(feature, 8) & 0xffffffff}"] if feature else []
    yield " ".join([recording.container, *map(str, sorted(recording.compression)), *level])


def records(recording: Recording, _: Path) -> Iterator[str]:
    for record in recording.records:
        yield f"{kind(record)} {len(record)} {zlib.crc32(record):08x}"


def header(recording: Recording, _: Path) -> Iterator[str]:
    for event in recording.events:
        yield f"event {event.attr.hex()} {event.ids.hex()}"
    for bit, body in recording.features.items():
        yield f"feature {bit} {len(body)} {zlib.crc32(body):08x}"


def by_time(recording: Recording) -> list[Sample]:
    return sorted((Sample(recording, record) for record in recording.samples()),
                  key=lambda sample: sample.time)


def stacks(recording: Recording, _: Path) -> Iterator[str]:
    """What an unwinder starts from, in time order: the same for the same repair."""
    for sample in by_time(recording):
        start = sample.record[sample.abi_at:sample.dump_at] + sample.stack
        state = "marked" if misc(sample.record) & MARKS else "plain"
        yield f"{sample.time} {state} {len(sample.stack)} {zlib.crc32(start):08x}"


def frames(recording: Recording, _: Path) -> Iterator[str]:
    """All that a repair must leave as it is."""
    for record in recording.records:
        if kind(record) == perfdata.SAMPLE:
            sample = Sample(recording, record)
            record = (perfdata.words(len(record), misc(record) & ~(MARKS | STATEMENTS))
                      + record[8:sample.abi_at + 8] + record[sample.tail_at:])
        yield f"{zlib.crc32(record):08x}"


def marks(recording: Recording, _: Path) -> Iterator[str]:
    """For each line of records: whether it is a marked sample."""
    for record in recording.records:
        yield "marked" if kind(record) == perfdata.SAMPLE and misc(record) & MARKS else "plain"


def shadow(recording: Recording, _: Path) -> Iterator[str]:
    for sample in by_time(recording):
        yield f"{sample.time} {sample.register(SSP):x}"


def traces(recording: Recording, path: Path) -> Iterator[str]:
    """The AUXTRACE records, as found through their index."""
    data, index = path.read_bytes(), recording.features[perfdata.F_AUXTRACE]
    for entry in range(u64(index, 0)):
        record = next(perfdata.split(data[u64(index, 8 + 16 * entry):]))
        assert kind(record) == perfdata.AUXTRACE, "the index points at another record"
        yield f"{len(record)} {zlib.crc32(record):08x}"


def main() -> None:
    aspects = {show.__name__: show
               for show in (container, records, header, stacks, frames, marks, shadow, traces)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("aspect", choices=aspects)
    parser.add_argument("recording", type=Path)
    options = parser.parse_args()
    for line in aspects[options.aspect](perfdata.load(options.recording), options.recording):
        print(line)


if __name__ == "__main__":
    main()
