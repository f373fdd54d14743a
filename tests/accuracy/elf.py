"""Which function of an ELF object holds a file offset.

Functions are told apart by where FDEs, symbols and sections start, so stripped objects work too.
"""
import bisect
import functools
import os
import re
import struct
import subprocess
from typing import Iterator, NamedTuple

LOADED = 1
SECTION_IS_CODE = 4
SYMBOL_TABLES = (2, 11)
FUNCTION_TYPES = (2, 10)


class Section(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int


def own_vdso() -> bytes:
    """The vdso is the same in every process of one kernel."""
    with open("/proc/self/maps") as maps, open("/proc/self/mem", "rb", buffering=0) as memory:
        line = next(line for line in maps if line.endswith("[vdso]\n"))
        start, end = (int(word, 16) for word in line.split()[0].split("-"))
        return os.pread(memory.fileno(), end - start, start)


def text_at(table: bytes, offset: int) -> str:
    return table[offset:table.index(0, offset)].decode(errors="replace")


class Object:
    def __init__(self, path: str) -> None:
        self.path = path
        self.vdso = own_vdso() if path == "[vdso]" else None
        header = self.read(0, 64)
        self.entry, segments, table = struct.unpack_from("<3Q", header, 24)
        segment_count, count, names_index = struct.unpack_from("<H2xHH", header, 56)
        self.base: int = next((address for kind, address in struct.iter_unpack(
            "<I12xQ32x", self.read(segments, 56 * segment_count)) if kind == LOADED), 0)
        self.sections = [Section(*fields) for fields in
                         struct.iter_unpack("<IIQQQQI20x", self.read(table, 64 * count))]
        names = self.contents(self.sections[names_index])
        self.by_name = {text_at(names, section.name): section for section in self.sections}
        self.code = [section for section in self.sections if section.flags & SECTION_IS_CODE]
        starts = {section.address for section in self.code}
        self.fde_ends = dict(self.fdes())
        # A signal trampoline's FDE starts a byte before its symbol, and readers show either.
        starts.update(self.fde_ends, (address for address, _, _ in self.symbols()
                                      if address - 1 not in self.fde_ends))
        self.starts = sorted(starts)

    def read(self, offset: int, size: int) -> bytes:
        if self.vdso:
            return self.vdso[offset:offset + size]
        with open(self.path, "rb") as file:
            return os.pread(file.fileno(), size, offset)

    def contents(self, section: Section) -> bytes:
        return self.read(section.offset, section.size)

    def fdes(self) -> Iterator[tuple[int, int]]:
        """Every x86-64 toolchain writes an FDE's start as four bytes, relative to themselves."""
        section = self.by_name.get(".eh_frame")
        if not section:
            return
        data, at = self.contents(section), 0
        while at + 16 <= len(data):
            length, cie, start, size = struct.unpack_from("<IIiI", data, at)
            if length and cie:
                start += section.address + at + 8
                yield start, start + size
            at += 4 + length

    def symbols(self) -> Iterator[tuple[int, int, int]]:
        """Each function's address, the section that has its name, and the offset in that."""
        for section in self.sections:
            if section.type in SYMBOL_TABLES:
                for name, info, address in struct.iter_unpack("<IB3xQ8x", self.contents(section)):
                    if info & 15 in FUNCTION_TYPES and address:
                        yield address, section.link, name

    @functools.cached_property
    def names(self) -> dict[int, str]:
        tables = functools.cache(lambda index: self.contents(self.sections[index]))
        names = {section.address: name for name, section in self.by_name.items() if "plt" in name}
        names.update((address, text_at(tables(table), at)) for address, table, at in self.symbols())
        return names

    def code_before(self, address: int, size: int, and_after: int = 0) -> bytes:
        section = next(one for one in self.code if 0 <= address - one.address < one.size)
        return self.read(address - section.address + section.offset - size, size + and_after)

    def address_of(self, offset: int) -> int | None:
        """The link-time address, or None outside code."""
        for section in self.code:
            if 0 <= offset - section.offset < section.size:
                return offset - section.offset + section.address
        return None

    @functools.cached_property
    def fde_starts(self) -> list[int]:
        return sorted(self.fde_ends)

    def lacks_cfi(self, address: int) -> bool:
        """Stubs and thunks need none, and Go has it all in .debug_frame."""
        index = bisect.bisect_right(self.fde_starts, address)
        if index and address < self.fde_ends[self.fde_starts[index - 1]]:
            return False
        return not (".go.buildinfo" in self.by_name
                    or re.search("plt|retpoline", self.names.get(self.function_of(address), "")))

    def function_of(self, address: int) -> int:
        return self.starts[bisect.bisect_right(self.starts, address) - 1]


@functools.cache
def load(path: str) -> Object | None:
    """None for memory that no ELF file is behind."""
    if path != "[vdso]":
        if not os.path.isfile(path):
            return None
        with open(path, "rb") as file:
            if file.read(4) != b"\x7fELF":
                return None
    try:
        return Object(path)
    except ValueError:
        # It has no section names yet, as when a linker was stopped. No code of it has run.
        return None


def demangle(text: str) -> str:
    """Without parameters and template arguments, which would fill the screen."""
    text = subprocess.run(["c++filt", "--no-params"], input=text, text=True, check=True,
                          stdout=subprocess.PIPE).stdout
    count = 1
    while count:
        text, count = re.subn(r"(?<=\w)(?<!operator)<[^<>\n]*>", "", text)
    return text
