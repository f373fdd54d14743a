#!/usr/bin/env python3
"""Turn a simulated recording into one of the odd ones that people really have."""
import argparse
import struct
from pathlib import Path
from typing import Callable

import perfdata
from perfdata import ROUND, SAMPLE, Recording, Sample, kind, make_record, misc, u64, words

CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_USER_DEFERRED = (2**64 - one for one in (128, 512, 640))
KERNEL_TEXT = 0xffffffff81001234


def patched(record: bytes, at: int, new: bytes) -> bytes:
    return record[:at] + new + record[at + len(new):]


def change_samples(recording: Recording, change: Callable[[Sample], bytes]) -> None:
    recording.records = [change(Sample(recording, record)) if kind(record) == SAMPLE else record
                         for record in recording.records]


def set_attr_bit(recording: Recording, at: int, bit: int) -> None:
    def change(attr: bytes) -> bytes:
        return patched(attr, at, words(u64(attr, at) | 1 << bit))

    for event in recording.events:
        event.attr = change(event.attr)
    recording.records = [record[:8] + change(record[8:]) if kind(record) == perfdata.ATTR
                         else record for record in recording.records]


def strangers(recording: Recording) -> None:
    """Unknown records, a deferred callchain, an unknown feature and a longer attr."""
    middle = len(recording.records) // 2
    recording.records[middle:middle] = [make_record(50, b"kernel's"), make_record(200, b"odd"),
                                        make_record(22, words(7, 1, 0x401000))]
    recording.features[200] = b"from the future"
    for event in recording.events:
        event.attr = patched(event.attr.ljust(176, b"\0"), 4, struct.pack("<I", 176))


def aux(recording: Recording, longest: int = 1_500_000) -> None:
    """AUX traces among the samples, one longer than any buffer, and their index."""
    for share, size in ((4, 24), (2, longest)):
        trace = make_record(perfdata.AUXTRACE, words(size, 0, 0, 0, 0)) + b"\x09" * size
        recording.records.insert(len(recording.records) // share, trace)
    at = u64(perfdata.encode(recording), 40)
    index = b""
    for record in recording.records:
        index += words(at, 48) if kind(record) == perfdata.AUXTRACE else b""
        at += len(record)
    recording.features[perfdata.F_AUXTRACE] = words(len(index) // 16) + index


def small_aux(recording: Recording) -> None:
    aux(recording, 64)


def overwrite(recording: Recording) -> None:
    """As --overwrite: the newest sample first, and the mappings after the last round."""
    rounds = [make_record(ROUND)] * 3
    setup = [record for record in recording.records if kind(record) >= 64 and kind(record) != ROUND]
    sideband = [record for record in recording.records
                if kind(record) < 64 and kind(record) != SAMPLE]
    recording.records = setup + recording.samples()[::-1] + rounds + sideband
    set_attr_bit(recording, 40, 27)


def late_maps(recording: Recording) -> None:
    """Each mapping as late as perf can deliver it: at the end of the next round."""
    records: list[bytes] = []
    due: list[bytes] = []
    fresh: list[bytes] = []
    for record in recording.records:
        if kind(record) == ROUND:
            records, due, fresh = records + due, fresh, []
        (fresh if kind(record) == perfdata.MMAP2 else records).append(record)
    recording.records = records + due + fresh


def no_rounds(recording: Recording) -> None:
    recording.records = [record for record in recording.records if kind(record) != ROUND]


def no_samples(recording: Recording) -> None:
    recording.records = [record for record in recording.records
                         if kind(record) not in (SAMPLE, ROUND, perfdata.EXIT)]


def only_samples(recording: Recording) -> None:
    recording.records = recording.samples()


def nothing(recording: Recording) -> None:
    recording.records, recording.features = [], {}


def guest(recording: Recording) -> None:
    change_samples(recording, lambda sample: patched(
        sample.record, 4, struct.pack("<H", misc(sample.record) & ~7 | 5)))


def task_32(recording: Recording) -> None:
    change_samples(recording, lambda sample: patched(sample.record, sample.abi_at, words(1)))


def new_field(recording: Recording) -> None:
    set_attr_bit(recording, 24, 30)


def other_arch(recording: Recording) -> None:
    recording.features[perfdata.F_ARCH] = struct.pack("<I64s", 64, b"riscv64")


def no_stacks(recording: Recording) -> None:
    change_samples(recording, lambda sample: patched(sample.record, sample.tail_at - 8, words(0))
                   if sample.size else sample.record)


def no_ips(recording: Recording) -> None:
    """The IP is 0 in the sample and among its registers."""
    change_samples(recording, lambda sample: sample.record.replace(
        sample.record[sample.time_at - 16:sample.time_at - 8], words(0)))


def other_inodes(recording: Recording) -> None:
    recording.records = [patched(record, 48, words(u64(record, 48) + 1))
                         if kind(record) == perfdata.MMAP2 else record
                         for record in recording.records]


def other_libc(recording: Recording) -> None:
    """Under a name that no machine has."""
    recording.records = [record.replace(b"/libc.so", b"/libC.so") for record in recording.records]


def lost(recording: Recording) -> None:
    """100 samples, which perf reports both as they happen and at the end."""
    recording.records += [make_record(2, words(0, count) + bytes(32)) for count in (30, 70)]
    recording.records.append(make_record(13, words(100) + bytes(32)))


def long_paths(recording: Recording) -> None:
    """140 MB of them, which compress to almost nothing."""
    mapping = next(record for record in recording.records
                   if kind(record) == perfdata.MMAP2 and record[64] & 4)
    recording.records[:0] = [
        make_record(perfdata.MMAP2, mapping[8:72] + b"/%07d" % number + b"x" * 4000 + mapping[72:])
        for number in range(35000)]


def chain_of(sample: Sample) -> list[int]:
    return [u64(sample.record, sample.chain_at + 8 + 8 * index)
            for index in range(u64(sample.record, sample.chain_at))]


def with_chain(sample: Sample, chain: list[int], rest: bytes | None = None) -> bytes:
    """`rest` takes the place of all that follows the chain."""
    if rest is None:
        rest = sample.record[sample.chain_at + 8 + 8 * len(chain_of(sample)):]
    return make_record(SAMPLE, sample.record[8:sample.chain_at] + words(len(chain), *chain) + rest,
                       misc(sample.record))


def walked(recording: Recording) -> None:
    """As -g would have recorded it: RBP is followed through each dump, as the kernel does."""
    def walk(sample: Sample) -> bytes:
        rbp, rsp, rip = map(sample.register, (6, 7, 8))
        chain = [rip]
        while len(chain) < 127 and 0 <= rbp - rsp <= len(sample.stack) - 16:
            rbp, caller = struct.unpack_from("<2Q", sample.stack, rbp - rsp)
            chain.append(caller)
        return with_chain(sample, [*chain_of(sample), CONTEXT_USER, *chain],
                          sample.record[sample.tail_at:])

    change_samples(recording, walk)
    for event in recording.events:
        for at, bits in (24, 3 << 12), (40, 1 << 22), (80, 2**64 - 1), (88, 2**32 - 1):
            event.attr = patched(event.attr, at, words(u64(event.attr, at) & ~bits))


def interrupted_in_kernel(recording: Recording) -> None:
    """Each user sample has the kernel's frames, as when its skid ran into a system call."""
    change_samples(recording, lambda sample: with_chain(
        sample, [CONTEXT_KERNEL, KERNEL_TEXT, *chain_of(sample)]))


def in_kernel(recording: Recording) -> None:
    """Each sample is the kernel's, and its chain goes on in user mode as it did."""
    interrupted_in_kernel(recording)
    change_samples(recording, lambda sample: patched(
        patched(sample.record, sample.time_at - 16, words(KERNEL_TEXT)), 4, struct.pack("<H", 1)))


def deferred(recording: Recording) -> None:
    """As --call-graph fp,defer: the user part of each chain follows in a record of its own."""
    fields, records = u64(recording.events[0].attr, 24), []
    for cookie, record in enumerate(recording.records, 1):
        if kind(record) != SAMPLE:
            records.append(record)
            continue
        sample = Sample(recording, record)
        chain = chain_of(sample)
        user = chain[chain.index(CONTEXT_USER) + 1:]
        assert not fields & 0x10008, "the sample's fields from its ids on must be its sample_id"
        records += [with_chain(sample, [*chain[:-len(user) - 1], CONTEXT_USER_DEFERRED, cookie]),
                    make_record(22, words(cookie, len(user), *user)
                                + record[sample.time_at - 8:sample.chain_at - 8], 2)]
    recording.records = records
    for bit in 38, 39:
        set_attr_bit(recording, 40, bit)


def lose_deferred(recording: Recording) -> None:
    recording.records = [record for record in recording.records if kind(record) != 22]


def huge_periods(recording: Recording) -> None:
    change_samples(recording,
                   lambda sample: patched(sample.record, sample.chain_at - 8, words(2**62)))


def big_dyn_size(recording: Recording) -> None:
    """Damage to the last sample only."""
    last = recording.samples()[-1]
    change_samples(recording, lambda sample: sample.record if sample.record != last else patched(
        last, sample.tail_at - 8, words(sample.size + 8)))


def repeat(recording: Recording, times: int) -> None:
    """The samples over and over, each time later, in a process that never exits."""
    samples = [Sample(recording, record) for record in recording.samples()]
    span = 1 + max(sample.time for sample in samples) - min(sample.time for sample in samples)
    recording.records = [record for record in recording.records if kind(record) != perfdata.EXIT]
    for turn in range(1, times):
        recording.records += [patched(sample.record, sample.time_at,
                                      words(sample.time + turn * span)) for sample in samples]
        recording.records.append(make_record(ROUND))


def shorten_dumps(recording: Recording, size: int) -> None:
    def shorten(sample: Sample) -> bytes:
        if sample.size <= size:
            return sample.record
        return make_record(SAMPLE, sample.record[8:sample.dump_at - 8] + words(size)
                           + sample.record[sample.dump_at:sample.dump_at + size]
                           + words(min(len(sample.stack), size)) + sample.record[sample.tail_at:],
                           misc(sample.record))

    change_samples(recording, shorten)
    for event in recording.events:
        event.attr = patched(event.attr, 88, struct.pack("<I", size))


def killed(data: bytes) -> bytes:
    """No data size and no features, and the last long record, if there is one, cut."""
    start, size = u64(data, 40), u64(data, 48)
    records = list(perfdata.split(data[start:start + size]))
    long = [index for index, record in enumerate(records) if len(record) > 200]
    if long:
        records[long[-1]:] = [records[long[-1]][:100]]
    return patched(data[:start], 48, words(0)) + b"".join(records)


def main() -> None:
    known: list[Callable[[Recording], None]] = [
        strangers, aux, small_aux, overwrite, late_maps, no_rounds, no_samples, only_samples, guest,
        nothing, task_32, new_field, other_arch, big_dyn_size, no_stacks, no_ips, other_inodes,
        other_libc, lost, long_paths, walked, interrupted_in_kernel, in_kernel, deferred,
        lose_deferred, huge_periods]
    edits = {edit.__name__.replace("_", "-"): edit for edit in known}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--edit", choices=edits, action="append", default=[])
    parser.add_argument("--repeat", type=int, default=1, metavar="TIMES")
    parser.add_argument("--dump", type=int, metavar="BYTES", help="shorten the dumps")
    parser.add_argument("--attrs-last", action="store_true")
    parser.add_argument("--killed", action="store_true", help="and nothing else")
    options = parser.parse_args()

    if options.killed:
        options.output.write_bytes(killed(options.input.read_bytes()))
        return
    recording = perfdata.load(options.input)
    recording.attrs_last = options.attrs_last
    if options.repeat > 1:
        repeat(recording, options.repeat)
    if options.dump:
        shorten_dumps(recording, options.dump)
    for name in options.edit:
        edits[name](recording)
    options.output.write_bytes(perfdata.encode(recording))


if __name__ == "__main__":
    main()
