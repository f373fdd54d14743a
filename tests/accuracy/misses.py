"""Lists the samples whose stacks are not right, with what is needed to find out why."""
from grades import Grade, Verdict
from stacks import Key, Stack, Truth, selector

CLASSES = ("short", "false", "harmed", "inexact")


def shared_depth(first: Stack, second: Stack) -> int:
    """How many callers, from the root, two stacks have in common."""
    depth = 0
    for one, other in zip(reversed(first[1:]), reversed(second[1:])):
        if one != other:
            break
        depth += 1
    return depth


def describe_stack(title: str, stack: Stack, frames: int) -> str:
    lines = [f"  {title}, {len(stack)} deep"]
    lines += [f"    {depth:2} {frame}" for depth, frame in enumerate(stack[:frames])]
    return "\n".join(lines)


def classes_of(before: Grade, after: Grade) -> list[str]:
    if after.is_right:
        return ["inexact"] if after == Grade.RIGHT else []
    return [after.value] + ["harmed"] * before.is_right


def describe(key: Key, classes: list[str], truth: Truth, shown: Stack, verdict: Verdict | None,
             frames: int) -> str:
    end = truth.end_stack()
    shared = shared_depth(truth.stack, end)
    differs = next((depth for depth, (one, true) in enumerate(zip(shown, truth.stack))
                    if one[:2] != true[:2]), min(len(shown), len(truth.stack)))
    head = (f"{selector(key)} {'+'.join(classes)} at={differs} skid={truth.skid} "
            f"returned={len(truth.stack) - 1 - shared} called={len(end) - 1 - shared} "
            f"needed={truth.needed}")
    if verdict:
        head += (f" {verdict.verdict}/{verdict.reason} confidence={verdict.confidence:.3f}"
                 + " inferred" * verdict.inferred)
    if not frames:
        return f"{head} {truth.stack[0] if truth.stack else ''}"
    return "\n".join([head, describe_stack("true", truth.stack, frames),
                      describe_stack("shown", shown, frames),
                      describe_stack("at the end of the skid", end, frames), ""])
