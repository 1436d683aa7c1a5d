"""Writes a random C program whose spread loops must print what its serial build prints.

usage: generate.py SEED
"""
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

GLOBALS = ("g0", "g1", "g2")
POINTERS = ("p0", "p1", "p2")  # A store beyond one of their ends is a crash.
ARRAYS = GLOBALS + POINTERS

PROLOGUE = """\
#include "fenced.h"
#include "show.h"

#include <stdint.h>

#pragma GCC diagnostic ignored "-Wsign-compare"
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-variable"

enum {{ N = {length} }};
typedef unsigned Word;
struct Table {{ Word scale, entries[8], spare[{spare}]; }};
struct Pair {{ Word low, high; }};
struct View {{ Word *cells; struct View *next; }};

/* Loops write these too. The last two stay below 256, and so below N. */
static Word g0[N], g1[N], g2[N];
static struct Table table = {{.scale = 3}};
static struct Pair pair = {{1, 2}};
static Word sizes[8], limit = 77;

static Word look_up(struct Table t, Word k) {{ return t.entries[k % 8] * t.scale; }}
static Word peek(const struct Table *t, Word k) {{ return t->entries[k & 7] + t->scale; }}
static Word gap(struct Pair ends) {{ return ends.high - ends.low; }}
static Word size(int k) {{ return sizes[k]; }}
static long least(long a, long b) {{ return a < b ? a : b; }}
static Word or_else(const Word *from, long k, Word other) {{ return from ? from[k] : other; }}
static Word sum_to(const Word *from, const Word *end) {{
  Word sum = 0;
  for (; from < end; from++) sum += *from;
  return sum;
}}
static Word around(const Word *from, long k, int rounds) {{
  Word sum = 0;
  for (int j = 0; j < rounds; j++) sum += from[(k + 50 * j) % N];
  return sum;
}}
static Word coarse(const Word *from, long k, int rounds) {{
  Word sum = 0;
  for (int j = rounds; j > 0; j--) sum += from[k / 8 * 4 + j / 3];
  return sum;
}}
static Word nested(const Word *from, long k, int rounds) {{
  Word sum = 0;
  for (int j = 0; j < rounds; j++)
    for (int m = 0; m <= j; m++) sum += from[k / 2 + j * m];
  return sum;
}}

int main(void) {{
  Word *p0 = fenced_by(PROT_READ, sizeof g0, 1), *p1 = fenced_by(PROT_READ, sizeof g0, 0);
  Word *p2 = fenced_by(PROT_READ, sizeof g0, 1);
  Word *to_limit = &limit, *to_high = &pair.high, *nothing = NULL, *counts = sizes;
  struct Pair *to_pair = &pair;
  for (Word i = 0; i < N; i++) {{
    g0[i] = i * 2654435761u >> 7, g1[i] = i * i, g2[i] = ~i;
    p0[i] = i * 40503u, p1[i] = i ^ 85, p2[i] = 9 * i + 1, sizes[i % 8] = i * 37 % 256;
  }}
"""


@dataclass
class Loop:
    """A loop while it is written. Its body has `k`, which is below N and differs each time."""
    target: str
    sources: list[str]
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    index: str = "i"
    # The section of `k`, for a chunk or the whole loop.
    own: str = "omp_spread_start:omp_spread_size"
    # Whether the target is used only as far as loaded data says.
    guarded: bool = False


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.length = self.random.randint(257, 700)
        self.decks: dict[str, list[Callable[[Loop], str]]] = {}

    def deal(self, kind: str, loop: Loop) -> str:
        """Calls a method whose name starts with `kind`. Each has its turn before any repeats."""
        deck = self.decks.setdefault(kind, [])
        if not deck:
            deck += [getattr(self, name) for name in dir(self) if name.startswith(kind + "_")]
            self.random.shuffle(deck)
        return deck.pop()(loop)

    def pick(self, *choices: str) -> str:
        return self.random.choice(choices)

    def number(self, low: int, high: int) -> int:
        return self.random.randint(low, high)

    # What stands in the brackets of `for`.

    def head_plain(self, loop: Loop) -> str:
        kind = self.pick("int", "long", "short", "size_t")
        low, high, step = self.number(4, 9), self.number(1, 9), self.number(1, 3)
        return self.pick(f"{kind} i = 0; i < N; i++", f"{kind} i = {low}; N - {high} >= i; ++i",
                         f"{kind} i = N - {high}; i > {low}; i -= {step}",
                         f"{kind} i = {low}; i < least(N, 300); i = i + {step}")

    def head_unequal(self, loop: Loop) -> str:
        first, last = self.number(0, 255), self.number(0, 255)
        loop.before.append(self.pick("uint8_t i;", "unsigned char i;"))
        loop.after.append('printf("i %d\\n", i);')
        return f"i = {first}; i != {last}; i{self.pick('++', '--')}"

    def head_down_through_zero(self, loop: Loop) -> str:
        kind = self.pick("size_t", "unsigned", "uint16_t")
        return f"{kind} i = N - 1; " + self.pick(f"i != ({kind})-1; i--", "i < N; i--",
                                                 f"i <= N; i -= {self.number(2, 9)}")

    def head_wrapping_step(self, loop: Loop) -> str:
        """An odd step visits every byte once, so the loop ends before any value repeats."""
        loop.before.append(f"int step = {2 * self.number(-9, 9) + 1};")
        test = self.pick(f"i < {self.number(240, 255)}", f"i > {self.number(0, 15)}")
        return f"uint8_t i = {self.number(20, 230)}; {test}; i += step"

    def head_signed(self, loop: Loop) -> str:
        loop.index, loop.own = "i + 128", "omp_spread_start + 128:omp_spread_size"
        low, high = self.number(-128, -1), self.number(0, 127)
        return self.pick(f"int i = {low}; i != {high}{self.pick('u', 'ul')}; i++",
                         f"int8_t i = {high}; i != {low}; i++",
                         f"int8_t i = {low}; i != {high}; i--",
                         f"short i = {high}; i != (Word){low}; i--")

    def head_pointer(self, loop: Loop) -> str:
        loop.index = f"i - {loop.target}"
        loop.before.append(f"Word *stop = {loop.target} + N - {self.number(0, 9)};")
        return f"Word *i = {loop.target}; i {self.pick('<', '!=')} stop; i++"

    def head_loaded(self, loop: Loop) -> str:
        bound = self.pick(f"sizes[{self.number(0, 7)}]", "limit", "*to_limit", "size(3)",
                          "sizes[limit % 8]", "(nothing ? *nothing : counts[5])",
                          "least(to_pair->high % 256, N)")
        loop.own = self.pick(loop.own, f"0:{bound}")
        first, step = self.pick("0", "sizes[1] / 8"), self.pick("1", "1 + sizes[2] % 3")
        return f"long i = {first}; i < {bound}; i += {step}"

    def head_too_long(self, loop: Loop) -> str:
        loop.guarded, loop.own = True, "0:N"
        return f"int i = 0; i < N + {self.number(1, 3000)}; i++"

    # Expressions of type `Word`.

    def value_near(self, loop: Loop) -> str:
        source, shift = self.pick(*loop.sources), self.number(1, 200)
        return self.pick(f"{source}[(k + {shift}) % N]", f"{source}[k / {self.number(2, 5)}]",
                         f"{source}[N - 1 - k]", f"{source}[k % {self.number(2, 40)}]",
                         f"(k >= {shift} ? {source}[k - {shift}] : 5)")

    def value_of_rounds(self, loop: Loop) -> str:
        source, rounds = self.pick(*loop.sources), self.number(2, 9)
        return f"{self.pick('around', 'coarse', 'nested')}({source}, k, {rounds})"

    def value_indirect(self, loop: Loop) -> str:
        source, places = loop.sources
        return self.pick(f"{source}[{places}[k] % N]", f"({places}[k] & 8 ? {source}[k] : 1)")

    def value_before_end(self, loop: Loop) -> str:
        source, reach = self.pick(*loop.sources), self.number(1, 30)
        end = f"end{len(loop.before)}"
        loop.before.append(f"const Word *{end} = {source} + N;")
        here = f"{source} + k"
        return self.pick(f"({here} + {reach} < {end} ? {source}[k + {reach}] : 2)",
                         f"({end} - ({here}) > {reach} ? {source}[k + {reach}] : 2)",
                         f"(k > N - 9 ? sum_to({here}, {end}) : 3)")

    def value_of_addresses(self, loop: Loop) -> str:
        source, mark = self.pick(*ARRAYS), f"mark{len(loop.before)}"
        loop.before.append(f"const Word *{mark} = {source} + {self.number(0, self.length)};")
        return self.pick(f"(Word)({mark} - &{source}[k])", f"({source} + k >= {mark})",
                         f"({mark} == {source} + k) * 99", f"({mark} != {loop.target} + k)")

    def value_optional(self, loop: Loop) -> str:
        source, maybe = self.pick(*loop.sources), f"maybe{len(loop.before)}"
        loop.before.append(f"const Word *{maybe} = {self.pick('NULL', source, source)};")
        if loop.guarded:
            return self.pick(f"({maybe} ? 4 : 6)", f"!{maybe}")
        return self.pick(f"({maybe} ? 4 : 6)", f"or_else({maybe}, k, 8)",
                         f"({maybe} != NULL && {maybe}[k] & 1)", f"!(k & 1 ? {maybe} : NULL)")

    def value_through_view(self, loop: Loop) -> str:
        source, view = self.pick(*loop.sources), f"view{len(loop.before)}"
        loop.before.append(f"struct View *{view} = &(struct View){{NULL, "
                           + self.pick("NULL};", f"&(struct View){{{source}, NULL}}}};"))
        if loop.guarded:
            return f"!{view}->next"
        return f"({view}->next ? {view}->next->cells[k] : 7)"

    def value_of_struct(self, loop: Loop) -> str:
        return self.pick("look_up(table, k)", "peek(&table, k)", "table.entries[k % 8]")

    def value_of_scalar(self, loop: Loop) -> str:
        return self.pick("gap(pair)", "pair.high", "limit", "size(k % 8)",
                         f"({loop.sources[0]}[k] & 2 ? to_pair->high : 1)")

    # Statements that store `v`.

    def store_plain(self, loop: Loop) -> str:
        return f"{loop.target}[k] {self.pick('=', '+=', '^=')} v;"

    def store_in_each_arm(self, loop: Loop) -> str:
        cell = f"{loop.target}[k]"
        return self.pick(f"if (v & 1) {cell} = v; else if (v & 2) {cell} = 3; else {cell} = ~v;",
                         f"if (v % 3 == 0 && v > 9) {{ {cell} = 1; continue; }} {cell} = v;")

    def store_in_some_iterations(self, loop: Loop) -> str:
        return f"if (k % {self.number(2, 50)} == 1) {loop.target}[k] = v;"

    def store_if_loaded(self, loop: Loop) -> str:
        cell = f"{loop.target}[k]"
        return self.pick(f"if (v & 4) {cell} = v;", f"if (v % 5 < 2) continue; {cell} += v;",
                         f"for (Word j = 0; j < v % 4; j++) {cell} += j;",
                         f"for (int j = 0; j < 3; j++) {{ if (v >> j & 1) break; {cell}++; }}")

    def directive(self, maps: list[str]) -> str:
        schedule = self.pick("static", f"static, {self.pick('32', '64', '100')}", "dynamic, 64",
                             "guided, 32", "auto")
        return " ".join(["#pragma omp target spread", f"spread_schedule({schedule})", *maps,
                         self.pick("", "nowait", "nowait")])

    def loop(self) -> list[str]:
        target, *sources = self.random.sample(ARRAYS, 3)
        loop = Loop(target, sources)
        head = self.deal("head", loop)
        value = f"{self.deal('value', loop)} * 31 + {self.deal('value', loop)} + (Word)k"
        store = self.deal("store", loop)
        maps = [f"map({'tofrom' if name == target else 'to'}: {name}[0:N])"
                for name in (target, *sources) if self.number(0, 5) == 0]
        if self.number(0, 1) and not any(target in clause for clause in maps):
            maps.append(f"map({self.pick('from', 'tofrom')}: {target}[{loop.own}])")
        guard = ["if (k >= sizes[4]) continue;"] if loop.guarded else []
        return ["{", *loop.before, self.directive(maps), f"for ({head}) {{",
                f"const long k = {loop.index};", *guard, f"const Word v = {value};", store, "}",
                *loop.after, "}"]

    def setter(self) -> list[str]:
        """A loop that writes what later ones take by value, or have in their bounds."""
        array, count = self.random.choice(
            [("sizes", 8), ("counts", 8), ("table.entries", 8), ("to_limit", 1), ("to_high", 1)])
        return [self.directive([]), f"for (int i = 0; i < {count}; i++) "
                f"{array}[i] = {self.pick(*ARRAYS)}[i + {self.number(0, 200)}] % 251;"]

    def loops(self, count: int) -> list[str]:
        return [line for _ in range(count)
                for line in (self.setter() if self.number(0, 2) == 0 else []) + self.loop()]

    def region(self, count: int) -> list[str]:
        resident = self.random.sample(ARRAYS, self.number(1, 6))
        sections = [f"{name}[0:N]" for name in resident]
        sections += self.random.sample(["table.entries[0:8]", "to_limit[0:1]", "to_high[0:1]"], 2)
        lines = [f"#pragma omp target data spread map({', '.join(sections)}) "
                 f"map({self.pick('to', 'tofrom')}: sizes)", "{", *self.loops(count), "}"]
        # After `to`, the two builds have different sizes.
        return [*lines, "for (int i = 0; i < 8; i++) sizes[i] = (Word)i * 29 + 40;"]

    def program(self, phases: int) -> str:
        lines = []
        for phase in range(phases):
            lines += self.region(4) if phase % 2 else self.loops(4)
            lines += ["#pragma omp taskwait",
                      *(f'show("{phase} {name}", {name}, sizeof g0);' for name in ARRAYS),
                      f"{self.pick(*ARRAYS)}[{self.number(0, 256)}] += 1000;"]
        return (PROLOGUE.format(length=self.length, spare=self.pick("1", "40"))
                + "\n".join(lines) + "\n}\n")


def generate(seed: int) -> str:
    """A program of about 20 loops, which has every kind of head, value and store."""
    return Writer(seed).program(4)


if __name__ == "__main__":
    print(generate(int(sys.argv[1])), end="")
