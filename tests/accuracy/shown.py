#!/usr/bin/env python3
"""What pebs-fixup says of a recording, beside what perf shows of it, before and after --auto.

No truth is needed: a stack counts as whole if the last frame that perf prints is a root.
"""
import argparse
import functools
import json
import os
import re
import subprocess
import tempfile
from typing import NamedTuple, Sequence

import elf
from readers import MOST_FRAMES, output_of, viewers_stacks
from stacks import Frame, Key, Stack, frame_at, selector

CLEARS_RBP = b"\x31\xed"
RESUMES_CONTEXT = b"\x48\x89\xdc"  # mov %rbx,%rsp, where makecontext() starts a stack
ENTRY_CODE_SIZE = 64
# Where fibres start, and Go's goroutines and scheduler.
ROOT_NAMES = re.compile(r"make_fcontext"
                        r"|runtime\.(goexit|mcall|morestack|mstart|rt0_go|clone)(\.abi0)?")
# Go changes stacks here, so what a dump holds beyond is stale.
SWITCH_NAMES = re.compile(r"runtime\.(systemstack|asmcgocall|mcall|morestack)(\.abi0)?")
KERNEL = 1 << 63

Place = tuple[str, int]  # a path, and an offset in it


class Shown(NamedTuple):
    """In percent of the samples that have a user stack."""
    claimed: float
    whole: float


class Claims(NamedTuple):
    samples: int
    before: Shown  # of the default repair
    after: Shown  # of --auto
    shortened: int  # samples of which perf shows fewer frames after --auto


@functools.cache
def is_root(frame: Frame) -> bool:
    """The ABI has the first frame of a process or a thread clear RBP."""
    binary = elf.load(frame.path)
    if binary is None or "/jitted-" in frame.path:
        return False
    return (0 <= frame.address - binary.entry < ENTRY_CODE_SIZE
            or CLEARS_RBP in binary.code_before(frame.address, 24)
            or RESUMES_CONTEXT in binary.code_before(frame.address, 0, 8)
            or any(ROOT_NAMES.fullmatch(binary.names.get(binary.function_of(address), ""))
                   for address in (frame.address, frame.address + 1)))


@functools.cache
def prints_offsets_apart(perf: str) -> bool:
    """perf 6.1 prints them in place of addresses."""
    return b"dsoff" in subprocess.run([perf, "script", "-h"], capture_output=True).stderr


def read_places(perf: str, path: str) -> list[list[Place]]:
    """Each sample's user frames that lie in any mapping, in the order of time."""
    text = output_of([perf, "script", "--force", "--input", path, "--no-inline", "--kallsyms",
                      os.devnull, "--max-stack", MOST_FRAMES, "--fields",
                      "tid,ip,dso" + ",dsoff" * prints_offsets_apart(perf)])
    samples = []
    for paragraph in filter(str.strip, text.decode(errors="replace").split("\n\n")):
        found = re.findall(r"(?m)^\t *([0-9a-f]+) .*?\((.*?)(?:\+0x([0-9a-f]+))?\)$", paragraph)
        samples.append([(name, int(offset or address, 16)) for address, name, offset in found
                        if int(address, 16) < KERNEL and name != "[unknown]"])
    return samples


def frames_of(places: list[Place], program: str | None) -> list[Frame | None]:
    """With None for JIT code, and without the frames in data at which an unwind dies."""
    frames: list[Frame | None] = []
    for path, offset in places:
        if re.search(r"/perf-\d+\.map$", path):
            frames.append(None)
            continue
        if program and (not elf.load(path) or os.path.basename(path) == os.path.basename(program)):
            path = program
        if frame := frame_at(path, offset):
            frames.append(frame)
    return frames


def percent_whole(stacks: list[list[Frame | None]]) -> float:
    return 100 * sum(bool(stack and stack[-1] and is_root(stack[-1]))
                     for stack in stacks) / max(len(stacks), 1)


def ends_at_switch(stack: Sequence[Frame | None]) -> bool:
    """What a reader finds above a switch of stacks is stale."""
    return bool(stack and stack[-1] and SWITCH_NAMES.fullmatch(stack[-1].name()))


def loses_true_frames(old: Stack, new: Stack) -> bool:
    """A viewer's false frames can make a stack longer than the true one."""
    if len(new) >= len(old) or new and (is_root(new[-1]) or ends_at_switch(new)):
        return False
    return is_root(old[-1]) or all(ours[:2] == theirs[:2] for ours, theirs in zip(new, old))


def shortened_in_viewers(tool: str, recording: str) -> dict[str, int]:
    """By viewer, the samples that lose true frames by --auto. Past the end of a dump hotspot
    guesses, and without a truth its guesses cannot be judged."""
    def may_be_guess(viewer: str, key: Key) -> bool:
        return viewer == "hotspot" and b"(the dump ends here)" in output_of(
            [tool, "-qn", "--auto", "--explain", selector(key), recording])

    # samply also looks for binaries beside the recording.
    with tempfile.NamedTemporaryFile(dir=os.path.dirname(os.path.abspath(recording))) as output:
        output_of([tool, "-qf", "--auto", recording, "-o", output.name])
        after = viewers_stacks(output.name)
    before = viewers_stacks(recording)
    if not all(before.values()):
        raise SystemExit(f"a viewer shows no sample of {recording}")
    return {viewer: sum(loses_true_frames(old, after[viewer].get(key, ()))
                        and not may_be_guess(viewer, key) for key, old in stacks.items())
            for viewer, stacks in before.items()}


def compare(tool: str, perfs: list[str], recording: str,
            program: str | None = None) -> dict[str, Claims]:
    """`program` stands for any file of its name, and for any that cannot be opened."""
    with tempfile.TemporaryDirectory() as scratch:
        outputs = [os.path.join(scratch, name) for name in ("before", "after")]
        claims = [json.loads(output_of([tool, "-q", "--json", "-", *options.split(), recording,
                                        "-o", output]))["whole"] or 0
                  for output, options in zip(outputs, ("", "--auto"))]
        results = {}
        for perf in perfs:
            before, after = ([frames_of(places, program) for places in read_places(perf, output)]
                             for output in outputs)
            results[output_of([perf, "version"]).decode().split()[-1]] = Claims(
                len(after), Shown(claims[0], percent_whole(before)),
                Shown(claims[1], percent_whole(after)),
                sum(len(new) < len(old) and not ends_at_switch(new)
                    for old, new in zip(before, after, strict=True)))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default="pebs-fixup")
    parser.add_argument("--perf", action="append", help="may be repeated")
    parser.add_argument("--program", help="the recorded one, if it is not in its place")
    parser.add_argument("recording")
    options = parser.parse_args()
    in_viewers = shortened_in_viewers(options.tool, options.recording)
    for version, one in compare(options.tool, options.perf or ["perf"], options.recording,
                                options.program).items():
        print(json.dumps({**one._asdict(), "before": one.before._asdict(),
                          "after": one.after._asdict(), "perf": version,
                          "shortened_in": in_viewers}))


if __name__ == "__main__":
    main()
