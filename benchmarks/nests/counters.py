"""Counted loops, and the values that their counters take."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

from benchmarks.nests.values import INT, LONG, SIZE, UNSIGNED, Type

Sizes = dict[str, int]  # by the name of the parameter
Span = Callable[[Sizes], tuple[int, int]]  # The least and greatest value; empty if they cross.

SIZE_NAMES = "nmpq"
MOST_ITERATIONS = 12000
_COUNTER_TYPES = (INT, INT, INT, INT, LONG, UNSIGNED, SIZE, SIZE)


@dataclass(frozen=True)
class Loop:
    name: str
    type: Type
    header: str  # between the parentheses, without a declaration
    size: str  # a parameter, or a number
    least: int  # The counter is never below this,
    top: int  # nor above size + top.
    span: Span
    allows_negative: bool = True  # of its size, if the type is signed

    def narrowed(self, skipped_first: int = 0, skipped_last: int = 0, below: str = "") -> "Loop":
        """As a statement under a condition on the counter sees it."""

        def span(sizes: Sizes) -> tuple[int, int]:
            low, high = self.span(sizes)
            high = min(high, size_of(self.size, sizes) + self.top - skipped_last)
            return max(low, self.least + skipped_first), min(high, sizes[below] - 1) if below else high

        return replace(self, least=self.least + skipped_first, top=self.top - skipped_last, span=span)


def size_of(size: str, sizes: Sizes) -> int:
    return int(size) if size.isdigit() else sizes[size]


def plus(text: str, number: int) -> str:
    return f"{text} {'+' if number > 0 else '-'} {abs(number)}" if number else text


def plain_loop(name: str, counter: Type, size: str) -> Loop:
    return Loop(
        name, counter, f"{name} = 0; {name} < {size}; {name}++", size, 0, -1, lambda at: (0, at[size] - 1)
    )


def draw_loops(random: Random, depth: int, triangular: bool, oddness: float) -> list[Loop]:
    usual = random.choices(_COUNTER_TYPES, (1, 1, 1, 1, 1, oddness, 1, oddness))[0]
    narrowing = random.randrange(1, depth) if triangular and depth > 1 else None
    constant = random.randrange(depth) if depth > 1 and random.random() < 0.15 else None
    loops: list[Loop] = []
    for level, name in enumerate("ijkl"[:depth]):
        counter = random.choice(_COUNTER_TYPES) if random.random() < 0.15 * oddness else usual
        if level == narrowing:
            loops.append(triangle(random, name, random.choice(loops)))
        elif level == constant:
            size = random.choice((3, 4, 5, 8, 24, 32, 37))
            loops.append(_rectangle(random, name, counter, str(size), oddness))
        elif loops and depth < 4 and random.random() < 0.15:
            loops.append(_rectangle(random, name, loops[0].type, loops[0].size, oddness))
        else:
            loops.append(_rectangle(random, name, counter, SIZE_NAMES[level], oddness))
    return loops


def _rectangle(random: Random, name: str, counter: Type, size: str, oddness: float) -> Loop:
    least, top = random.choice((0, 0, 0, 0, 1, 1, 2)), -1
    up = random.choice((f"{name}++", f"{name}++", f"++{name}", f"{name} += 1"))
    down = random.choice((f"{name}--", f"--{name}", f"{name} -= 1"))
    weights = (60, 12, 8, 18 * oddness, 2 * oddness)
    form = random.choices(("<", "trimmed", "<=", "down", "rare"), weights)[0]
    if form == "trimmed" and counter.is_signed:
        top = random.choice((-2, -2, -3))
        header = f"{name} = {least}; {name} < {plus(size, top + 1)}; {up}"
    elif form == "<=":
        header, top = f"{name} = {least}; {name} <= {size}; {up}", 0
    elif form == "down" and counter.is_signed and random.random() < 0.7:
        header = f"{name} = {size} - 1; {name} >= {least}; {down}"
    elif form == "down":
        header, least, top = f"{name} = {size}; {name} > {least}; {down}", least + 1, 0
    elif form == "rare":
        headers = (f"{name} = 0; {name} != {size}; {up}", f"{name} = {size}; {name}-- > 0;")
        header, least = random.choice(headers), 0
    else:
        header = f"{name} = {least}; {name} < {size}; {up}"
    return Loop(name, counter, header, size, least, top, lambda sizes: (least, size_of(size, sizes) + top))


def triangle(random: Random, name: str, outer: Loop) -> Loop:
    gap = random.randrange(2)
    if random.random() < 0.6:
        header = f"{name} = 0; {name} {'<' if gap else '<='} {outer.name}; {name}++"
        if outer.type.is_signed and random.random() < 0.2:
            header = f"{name} = {plus(outer.name, -gap)}; {name} >= 0; {name}--"
        top = outer.top - gap
        return Loop(name, outer.type, header, outer.size, 0, top, lambda at: (0, outer.span(at)[1] - gap))
    least = outer.least + gap
    header = f"{name} = {plus(outer.name, gap)}; {name} < {outer.size}; {name}++"
    return Loop(
        name, outer.type, header, outer.size, least, -1, lambda at: (least, size_of(outer.size, at) - 1)
    )
