#!/usr/bin/env python3
"""Count the samples that hotspot-perfparser unwinds to _start, in a static program without PIE.

Usage: roots.py RECORDING PROGRAM [PERFPARSER-OPTION]...
"""
import json
import sys

import elf
from readers import perfparser_samples


def main() -> None:
    recording, path, *options = sys.argv[1:]
    program = elf.Object(path)
    start = next(address for address, name in program.names.items() if name == "_start")
    stacks = [[address for address in addresses
               if any(0 <= address - code.address < code.size for code in program.code)]
              for _, addresses in perfparser_samples(recording, *options)]
    complete = sum(bool(stack) and program.function_of(stack[-1]) == start for stack in stacks)
    print(json.dumps({"samples": len(stacks), "complete": complete}))


if __name__ == "__main__":
    main()
