"""Loops that have no plain counter."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from random import Random

from benchmarks.nests.counters import Loop, Sizes, plus
from benchmarks.nests.values import Type, Value


@dataclass
class Head:
    loop: Loop
    opening: str
    trips: Callable[[Sizes], int]
    has_counter: bool = False  # The body may use loop.name as a subscript.
    before: list[str] = field(default_factory=list)
    guard: str = ""  # an `if` around the loop
    leaving: list[str] = field(default_factory=list)  # between the body and the steps of what walks
    variables: list[Value] = field(default_factory=list)  # for the function to declare
    bound: str = ""  # "<" or "!=" if a pointer is to be compared with its end; there is no opening yet


def draw_head(random: Random, name: str, kind: Type, size: str, is_outermost: bool) -> Head:
    loop = Loop(name, kind, "", size, 0, -1, lambda at: (0, at[size] - 1))
    head = Head(loop, "", lambda at: max(at[size], 0))
    form = random.choices(("countdown", "counter", "stepped", "pointer"), (38, 17, 27, 18))[0]
    if form == "countdown":
        return _countdown(random, head, is_outermost)
    if form == "pointer":
        return replace(head, loop=replace(loop, allows_negative=False), bound=random.choice(("<", "!=")))
    head = replace(head, has_counter=True, variables=[Value(name, kind)])
    if form == "stepped":
        return _stepped(random, head)
    if random.random() < 0.5:
        opening = f"for ({name} = {size}; {name}--;)"
        return replace(head, loop=replace(loop, allows_negative=False), opening=opening)
    return replace(head, before=[f"{name} = 0;"], opening=f"for (; {name} < {size}; {name}++)")


def _countdown(random: Random, head: Head, is_outermost: bool) -> Head:
    loop, form = head.loop, random.choice(("{}--", "--{}", "{}-- > 0", "break"))
    left = loop.size if is_outermost and form != "--{}" and random.random() < 0.6 else loop.name
    head.loop = replace(loop, allows_negative=form == "{}-- > 0")
    if left == loop.name:
        head.variables, head.before = (
            [Value(left, loop.type)],
            [f"{left} = {plus(loop.size, form == '--{}')};"],
        )
    if form == "break":
        return replace(head, guard=f"if ({left})", opening="for (;;)", leaving=[f"if (!(--{left})) break;"])
    return replace(head, opening=f"while ({form.format(left)})")


def _stepped(random: Random, head: Head) -> Head:
    name, kind, size = head.loop.name, head.loop.type, head.loop.size
    step, least = random.choice((2, 2, 3)), random.choice((0, 0, 1))
    start, test, advance = f"{name} = {least}", f"{name} < {size}", f"{name} += {step}"
    head.trips = lambda at: len(range(least, at[size], step))
    if kind.is_signed and random.random() < 0.4:
        start, test, advance = f"{name} = {size} - 1", f"{name} >= {least}", f"{name} -= {step}"
        head.loop = replace(head.loop, least=least, span=lambda at: (least, at[size] - 1))
    else:
        head.loop = replace(
            head.loop, least=least, span=lambda at: (least, least + (head.trips(at) - 1) * step)
        )
    if random.random() < 0.4:
        head.variables.append(Value(second := f"{name}2", kind))
        start, advance = f"{start}, {second} = 1", f"{advance}, {second}++"
    head.opening = f"for ({start}; {test}; {advance})"
    return head
