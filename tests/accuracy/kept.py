"""The folders that pebs-perf selftest --keep makes."""
import hashlib
import os
import sys
from pathlib import Path

import workloads

sys.path.append(os.path.join(os.path.dirname(workloads.FIXTURES), "recordings"))
import perfdata  # noqa: E402

REGIME = "kept"
HAS_BUILD_ID = 1 << 14
RECORDED_PATH = b"/pebs-workload"


def renamed(record: bytes, path: bytes) -> bytes:
    """A mapping loses its inode, as the folder may be a copy."""
    if perfdata.kind(record) != perfdata.MMAP2:
        return record
    name = path.ljust(len(path) // 8 * 8 + 8, b"\0")
    return perfdata.make_record(perfdata.MMAP2, record[8:40] + bytes(24) + record[64:72] + name
                                + record[72 + len(RECORDED_PATH) // 8 * 8 + 8:],
                                perfdata.misc(record) & ~HAS_BUILD_ID)


def adopt(kept: str, corpus: str) -> str:
    """Copies it to where it needs no --symfs, and returns that folder."""
    source = Path(kept).resolve()
    folder = Path(corpus).resolve() / REGIME / hashlib.sha1(bytes(source)).hexdigest()[:12]
    program = bytes(source) + RECORDED_PATH
    recording = perfdata.load(source / "perf.data")
    recording.records = [renamed(record, program) for record in recording.records]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{REGIME}.data").write_bytes(perfdata.encode(recording))
    (folder / f"{REGIME}.data.truth").write_bytes(
        (source / "perf.data.truth").read_bytes().replace(RECORDED_PATH, program))
    return str(folder)
