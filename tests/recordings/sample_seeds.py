#!/usr/bin/env python3
"""Cut recordings into inputs for tests/fuzz/sample_fuzzer.c."""
import argparse
from pathlib import Path

import perfdata

FLIPPED_FIELDS = (24, 32, 40, 72, 80)
SAMPLES_PER_SEED = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("intel", type=Path, nargs="+", help="the first gives the attr to flip")
    parser.add_argument("--amd", type=Path, nargs="+", required=True, help="likewise")
    options = parser.parse_args()

    for is_amd, paths in enumerate((options.intel, options.amd)):
        base = perfdata.load(paths[0]).events[0].attr
        for path in paths:
            recording = perfdata.load(path)
            flips = perfdata.words(*(perfdata.u64(recording.events[0].attr, at)
                                     ^ perfdata.u64(base, at) for at in FLIPPED_FIELDS))
            samples = recording.samples()
            for index, at in enumerate(range(0, len(samples), SAMPLES_PER_SEED)):
                choice = index * 14 % 256 | is_amd
                (options.directory / f"{path.name}-{index}").write_bytes(
                    bytes([choice]) + flips + b"".join(samples[at:at + SAMPLES_PER_SEED]))


if __name__ == "__main__":
    main()
