"""Writes C++ programs that no one chose, from a seed.

A program is a few parts, each of a kind that is hard for the repair, and a driver that runs them
for ever. Each part has a seed of its own, so that it stays the same when others are taken away.
"""
import hashlib
import os
import random
from typing import Callable, NamedTuple

from workloads import Workload

FITTED_SEEDS = range(1, 23)
REPORTED_SEEDS = range(700, 800)
SAMPLING = "--interval 60"
BUILD = ("cc -O2 -shared -fPIC -Wl,--version-script=@/versions @/library.c -o libversioned.so"
         " && {} -w -pthread @/program.cpp -o program $PWD/libversioned.so")
PRELUDE = """#include <alloca.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <ucontext.h>
#ifdef __clang__
#define OWN __attribute__((noinline))
#else
#define OWN __attribute__((noipa))
#endif
#define KEEP(x) __asm__ volatile("" : "+r"(x) : : "memory")
typedef unsigned long word;
typedef word step(word);
static thread_local word state = 88172645463325252;
static inline word draw() { state ^= state << 13; state ^= state >> 7; \
return state ^= state << 17; }
extern "C" word versioned(word);
"""
# Only the newer version ever runs.
LIBRARY = """#define OWN __attribute__((noinline))
typedef unsigned long word;
OWN static word core(word x) { for (int i = 0; i < 4; i++) { x = x * 5 + 1; \
__asm__ volatile("" : "+r"(x)); } return x; }
word versioned_old(word x) { return core(x) + 1; }
word versioned_new(word x) { return core(x) + 2; }
__asm__(".symver versioned_old, versioned@V1; .symver versioned_new, versioned@@V2");
"""
VERSIONS = "V1 { global: versioned; local: *; }; V2 { global: versioned; } V1;\n"
LOOP = "int main() { for (word x = 1;;) x = job(x); }"
# The threads take turns, since the simulator steps one while the others run.
POOL = """static sem_t turns[3];
OWN void *worker(void *number) {
\tfor (word x = 1, n = (word)number;; sem_post(&turns[(n + 1) % 3])) {
\t\tsem_wait(&turns[n]);
\t\tfor (int i = 0; i < 1000; i++) x = job(x);
\t}
}
int main() {
\tpthread_t thread;
\tfor (word n = 0; n < 3; n++) sem_init(&turns[n], 0, n == 0);
\tfor (word n = 0; n < 3; n++) pthread_create(&thread, 0, worker, (void *)n);
\treturn pthread_join(thread, 0);
}"""
COMPILERS = ("g++", "g++", "clang++")
OPTIMISATIONS = ("-O2", "-O2", "-O2", "-O3", "-O1", "-Os", "-O0")
OTHER_FLAGS = ("-fno-omit-frame-pointer", "-no-pie", "-fstack-protector-strong", "-fcf-protection",
               "-fno-plt", "-fno-optimize-sibling-calls")
DRIVERS = ("loop", "loop", "phases", "pool")


class Writer:
    """The source of one part. Its functions all take a word and return one."""

    def __init__(self, prefix: str, seed: int) -> None:
        self.prefix, self.random = prefix, random.Random(seed)
        self.lines: list[str] = []

    def name(self, role: str) -> str:
        return f"{self.prefix}_{role}{len(self.lines)}"

    def work(self, most: int = 4) -> str:
        """A few instructions, or a short loop."""
        steps = [self.random.choice(("x = x * {0} + 1;", "x ^= x >> {0};", "x += x << {0};"))
                 .format(self.random.randrange(3, 31)) for _ in range(self.random.randint(0, most))]
        if self.random.random() < 0.2:
            rounds = self.random.randint(2, 12)
            steps.append(f"for (int k = 0; k < {rounds}; k++) {{ x = x * 3 + k; KEEP(x); }}")
        return " ".join(steps)

    def function(self, role: str, body: str, more_parameters: str = "") -> str:
        name = self.name(role)
        frame = self.random.choice((0, 0, 0, 8, 24, 72)) * (role != "leaf")
        local = f"volatile char local[{frame}]; local[0] = 1; " * bool(frame)
        self.lines.append(f"OWN word {name}(word x{more_parameters}) "
                          f"{{ {local}{body.replace('SELF', name)} }}")
        return name

    def leaf(self) -> str:
        return self.function("leaf", f"{self.work(6)} KEEP(x); return x + {len(self.lines)};")

    def caller(self, call: str) -> str:
        return self.function("caller", f"{self.work(2)} x = {call}; KEEP(x); {self.work(2)} "
                                       f"return x + {len(self.lines)};")

    def table(self, targets: list[str]) -> str:
        name = self.name("table")
        self.lines.append(f"step *{name}[] = {{ {', '.join(targets)} }};")
        return name

    def dispatch(self, targets: list[str]) -> str:
        """Calls them by name, through a table or as virtual functions; in turn, or at random."""
        how, count = self.random.choice(("name", "table", "virtual")), len(targets)
        index = self.random.choice(("i", f"draw() % {count}"))
        if how == "name" and count < 8:
            calls = " ".join(f"x = {one}(x);" for one in targets)
            return self.function("dispatch", f"{calls} KEEP(x); return x;")
        if how == "virtual":
            base = self.name("Base")
            self.lines.append(f"struct {base} {{ virtual word run(word) = 0; }};")
            for i, one in enumerate(targets):
                self.lines.append(f"struct {base}_{i} : {base} {{ OWN word run(word x) override "
                                  f"{{ x = {one}(x); KEEP(x); return x + {i}; }} }};")
            objects = ", ".join(f"new {base}_{i}" for i in range(count))
            self.lines.append(f"{base} *{base}_all[] = {{ {objects} }};")
            call = f"{base}_all[{index}]->run(x)"
        else:
            call = f"{self.table(targets)}[{index}](x)"
        return self.function("dispatch", f"for (int i = 0; i < {count}; i++) x = {call}; return x;")


def shared_helper(w: Writer) -> str:
    body = f"x = {w.leaf()}(x + i);" if w.random.random() < 0.6 else f"{w.work()} x += i; KEEP(x);"
    helper = w.function("helper", f"for (int i = 0; i < n; i++) {{ {body} }} return x;", ", int n")
    return w.dispatch([w.caller(f"{helper}(x, {w.random.choice((1, 2, 3, 3, 6, 12, 30))})")
                       for _ in range(w.random.randint(2, 5))])


def table(w: Writer) -> str:
    leaves = [w.leaf() for _ in range(w.random.randint(1, 3))]
    return w.dispatch([w.caller(f"{w.random.choice(leaves)}(x)")
                       for _ in range(w.random.choice((2, 3, 6, 16, 60, 200)))])


def tail_calls(w: Writer) -> str:
    ends = [w.leaf(), w.caller(f"{w.leaf()}(x)")]
    for _ in range(w.random.randint(2, 4)):
        target = w.random.choice((w.random.choice(ends), f"{w.table(ends[:2])}[draw() & 1]"))
        ends.append(w.function("jumper", f"{w.work()} return {target}(x + {len(ends)});"))
    return w.dispatch([w.caller(f"{one}(x)") for one in ends[2:]])


def recursion(w: Writer) -> str:
    leaf, again = w.leaf(), "x = SELF(x, depth - 1); KEEP(x);"
    branches = w.random.randint(1, 2)
    walk = w.function("recursive", f"if (!depth) return {leaf}(x) + 1; {w.work()} "
                                   f"{again * branches} return x + 1;", ", int depth")
    return w.dispatch([w.caller(f"{walk}(x, draw() % {w.random.randint(2, 12 // branches)})")
                       for _ in range(w.random.randint(1, 3))])


def variable_frame(w: Writer) -> str:
    holder = w.function("allocator", "volatile char *room = (char *)alloca(16 + draw() % "
                        f"{w.random.choice((64, 512, 3000))}); room[0] = 1; "
                        f"x = {shared_helper(w)}(x); return x + room[0];")
    return w.dispatch([w.caller(f"{holder}(x)") for _ in range(2)])


def stale_buffer(w: Writer) -> str:
    """A deep recursion leaves its return addresses where an uninitialised buffer then lies."""
    count, size, links = w.random.choice((2, 16)), w.random.choice((256, 1024, 4096)), w.name("all")
    w.lines.append(f"extern step *{links}[];")
    members = [w.function("link", f"x = x ? {links}[draw() % {count}](x - 1) : 1; KEEP(x); "
                                  f"return x + {i};") for i in range(count)]
    w.lines.append(f"step *{links}[] = {{ {', '.join(members)} }};")
    holder = w.function("holder", f"volatile char buffer[{size}]; buffer[0] = 1; for (int i = 0; "
                        f"i < 20; i++) x += {links}[draw() % {count}](draw() & 3); "
                        "return x + buffer[0];")
    return w.function("filler", f"if (draw() % 64 == 0) x += {members[0]}({size // 16}); "
                                f"x = {holder}(x); KEEP(x); return x;")


def large_frame(w: Writer) -> str:
    """Callers take long turns above a frame that no dump holds. Few of them are seen there."""
    large = w.function("large", "volatile char buffer[12000]; buffer[0] = 1; for (int i = 0; "
                       "i < 30; i++) x = leaf(x); return x + buffer[0];", ", step *leaf")
    shared = w.function("shared", "for (int i = 0; i < shallow; i++) x = leaf(x); "
                        f"x = {large}(x, leaf); KEEP(x); return x;", ", step *leaf, int shallow")
    tasks = [w.caller(f"{shared}(x, {w.leaf()}, {w.random.choice((0, 0, 8))})") for _ in range(3)]
    turn = w.random.choice((0, 8, 14))
    return w.function("turns", "static thread_local word calls; switch (calls++ >> "
                      f"{turn} & 3) {{ case 0: x = {tasks[0]}(x); break; case 1: x = {tasks[1]}(x);"
                      f" break; default: x = {tasks[2]}(x); }} KEEP(x); return x;")


def fibre(w: Writer) -> str:
    body, own, other = shared_helper(w), w.name("fibre"), w.name("resumer")
    w.lines.append(f"static thread_local ucontext_t {own}, {other};")
    w.lines.append(f"OWN void {own}_main() {{ for (word x = 1;; swapcontext(&{own}, &{other})) "
                   f"for (int i = 0; i < 20; i++) x = {body}(x); }}")
    return w.function("resume", f"if (!{own}.uc_stack.ss_sp) {{ getcontext(&{own}); "
                      f"{own}.uc_stack = {{ new char[65536], 0, 65536 }}; "
                      f"makecontext(&{own}, {own}_main, 0); }} "
                      f"if (draw() % 20 == 0) swapcontext(&{other}, &{own}); return x;")


def signal_handler(w: Writer) -> str:
    body, handler = shared_helper(w), w.name("handler")
    w.lines.append(f"OWN void {handler}(int) {{ word x = 1; for (int i = 0; i < 4000; i++) "
                   f"x = {body}(x); KEEP(x); }}")
    number = f"SIGRTMIN + {w.prefix[1:]}"
    return w.function("raiser", f"if (draw() % 4000 == 0) {{ signal({number}, {handler}); "
                                f"raise({number}); }} return x;")


def versioned_symbol(w: Writer) -> str:
    return w.dispatch([w.caller("versioned(x)") for _ in range(w.random.randint(1, 3))])


KINDS: list[Callable[[Writer], str]] = [
    shared_helper, shared_helper, shared_helper, table, table, tail_calls, recursion,
    variable_frame,
    stale_buffer, large_frame, fibre, signal_handler, versioned_symbol]


class Part(NamedTuple):
    kind: int
    seed: int
    repeats: int


class Program(NamedTuple):
    compiler: str
    flags: tuple[str, ...]  # the first is the optimisation
    driver: str
    parts: tuple[Part, ...]

    def __str__(self) -> str:
        return " ".join((self.compiler, *self.flags, f"{self.driver}:",
                         *(KINDS[part.kind].__name__ for part in self.parts)))


def program_of(seed: int) -> Program:
    draw = random.Random(seed)
    return Program(
        draw.choice(COMPILERS),
        (draw.choice(OPTIMISATIONS), *(flag for flag in OTHER_FLAGS if draw.random() < 0.2)),
        draw.choice(DRIVERS),
        tuple(Part(draw.randrange(len(KINDS)), draw.getrandbits(32), draw.choice((1, 1, 2, 5)))
              for _ in range(draw.randint(1, 4))))


def simpler(program: Program) -> list[Program]:
    """Each with one thing less."""
    parts, flags = program.parts, program.flags
    return [*(program._replace(parts=parts[:i] + parts[i + 1:])
              for i in range(len(parts)) if len(parts) > 1),
            *(program._replace(flags=flags[:i] + flags[i + 1:]) for i in range(1, len(flags))),
            *[program._replace(driver="loop")] * (program.driver != "loop")]


def source_of(program: Program) -> str:
    lines, runs = [PRELUDE], []
    for index, part in enumerate(program.parts):
        writer = Writer(f"p{index}", part.seed)
        entry = KINDS[part.kind](writer)
        lines += [f"// {KINDS[part.kind].__name__}", *writer.lines]
        repeats = part.repeats * (5000 if program.driver == "phases" else 1)
        runs.append(f"for (int i = 0; i < {repeats}; i++) x = {entry}(x);")
    lines.append(f"OWN word job(word x) {{ {' '.join(runs)} KEEP(x); return x; }}")
    lines.append(POOL if program.driver == "pool" else LOOP)
    return "\n".join(lines) + "\n"


def write(program: Program, corpus: str) -> Workload:
    """Its sources go into a folder of their own."""
    source = source_of(program)
    digest = hashlib.sha1((source + str(program)).encode()).hexdigest()[:12]
    folder = os.path.abspath(os.path.join(corpus, "generated", digest))
    os.makedirs(folder, exist_ok=True)
    for name, text in ("program.cpp", source), ("library.c", LIBRARY), ("versions", VERSIONS):
        with open(os.path.join(folder, name), "w") as file:
            file.write(text)
    return Workload(digest, build=BUILD.format(" ".join((program.compiler, *program.flags))),
                    sampling=SAMPLING, fixtures=folder)
