"""What one iteration of a loop asks of the CPU, apart from the loops inside it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from ctcc.loops.ir import (
    CALL,
    CAST,
    COMPARISONS,
    EXTREMES,
    FUSED,
    LANE,
    PRODUCT_PARTS,
    SELECT,
    SQRT,
    Assign,
    Block,
    Const,
    EachLane,
    Element,
    Expr,
    If,
    Loop,
    Nest,
    Op,
    Var,
    Vector,
    can_raise,
)
from ctcc.loops.polynomial import ZERO, Polynomial
from ctcc.loops.scalars import assigned, dependent, exposed
from ctcc.loops.walk import blocks, expressions, loops, names_in, operands, parts, reads, statements, values

CACHE_LINE = 64
_LATENCY = {"+": 3.5, "-": 3.5, "*": 3.5, FUSED: 4, "/": 13, SQRT: 18, CALL: 60, CAST: 4, SELECT: 2}
_FORWARDING = 4


class Task(Struct, frozen=True):
    """One distinct operation, load or store."""

    value: Op | Element
    counters: frozenset[str]  # those that it varies with
    is_store: bool
    is_serial: bool
    is_conditional: bool
    is_branch: bool = False  # on data, which a CPU may mispredict


class Work:
    def __init__(self, nest: Nest) -> None:
        self._follows: dict[str, set[str]] = {}
        for loop in loops(nest.body):
            carried = (each.name for each in assigned(loop.body) & exposed(loop.body))
            following = dependent(loop.body, {loop.counter, *carried})
            self._follows.setdefault(loop.counter, set()).update(following)
        self._tasks: dict[int, tuple[Block, list[Task]]] = {}

    def tasks(self, body: Block) -> list[Task]:
        if id(body) not in self._tasks:
            found = dict.fromkeys(self._found(body, is_serial=False, is_conditional=False))
            self._tasks[id(body)] = body, list(found)
        return self._tasks[id(body)][1]

    def _found(self, block: Block, is_serial: bool, is_conditional: bool) -> Iterator[Task]:
        for statement in block:
            if isinstance(statement, Loop):
                continue
            for part in reads(statement):
                if isinstance(part, Op | Element):
                    yield Task(part, self._counters(part), False, is_serial, is_conditional)
            if isinstance(statement, Assign) and isinstance(target := statement.target, Element):
                yield Task(target, self._counters(target), True, is_serial, is_conditional)
            elif isinstance(statement, Assign) and is_conditional:
                choice = Op(statement.target.type, SELECT, (statement.target,))
                yield Task(choice, self._counters(choice), False, is_serial, True)
            if (
                isinstance(statement, If)
                and isinstance(test := statement.condition, Op)
                and _is_guessed(statement)
            ):
                yield Task(test, self._counters(test), False, is_serial, is_conditional, is_branch=True)
            for inner in blocks(statement):
                yield from self._found(
                    inner,
                    is_serial or isinstance(statement, EachLane),
                    is_conditional or isinstance(statement, If),
                )

    def _counters(self, value: Expr) -> frozenset[str]:
        names = names_in(value)
        is_staged = any(name.startswith("ctcc_") for name in names)
        return frozenset(
            counter for counter, following in self._follows.items() if is_staged or names & following
        )


def _is_guessed(branch: If) -> bool:
    """It tests data, and its arms do too much to be run either way."""
    tests_data = any(isinstance(part, Element | Var) for part in parts(branch.condition))
    return tests_data and any(map(can_raise, values((*branch.then, *branch.otherwise))))


def recurrence(loop: Loop) -> float:
    """The cycles that each iteration of an innermost loop must wait for the one before."""
    ready: dict[object, float] = {}

    def cell(value: Expr, trip: int) -> object:
        if not isinstance(value, Element):
            return value
        if value.indirect and loop.counter in names_in(value.indirect):
            return value, trip
        places = (value.offset, value.row or ZERO)
        return value.array, *(each + each.coefficient(loop.counter) * trip for each in places)

    def time(value: Expr, trip: int) -> float:
        if isinstance(value, Op):
            latest = max(time(each, trip) for each in value.operands)
            return latest + _latency(value) if latest else 0
        return ready.get(cell(value, trip), 0) if isinstance(value, Var | Element) else 0

    def run(block: Block, trip: int, decided: float) -> None:
        for statement in block:
            if isinstance(statement, Assign):
                target = statement.target
                waited = max(time(statement.value, trip), decided)
                moves = isinstance(target, Element) and loop.counter in names_in(target)
                ready[cell(target, trip)] = max(waited, 1) + _FORWARDING * (moves and waited > 0)
            elif isinstance(statement, If):
                run(
                    (*statement.then, *statement.otherwise),
                    trip,
                    max(decided, time(statement.condition, trip)),
                )

    ends = []
    for trip in range(4):
        run(loop.body, trip, 0)
        ends.append(max(ready.values(), default=0))
    return ends[3] - ends[2]


def _latency(value: Op) -> float:
    is_float = value.type.is_float or operands(value)[0].type.is_float
    if not is_float:
        return 15 if value.operator in ("/", "%") else {"*": 3, CAST: 0}.get(value.operator, 1)
    if value.operator in PRODUCT_PARTS:
        return 0
    if value.operator in EXTREMES:
        return 4
    is_halving = value.operator == "/" and is_power_of_two(value.operands[1])
    return 2 if value.operator in COMPARISONS else _LATENCY.get("*" if is_halving else value.operator, 1)


def is_power_of_two(value: Expr) -> bool:
    if not isinstance(value, Const) or not 2**-100 < abs(value.value) < 2**100:
        return False
    return all(each & (each - 1) == 0 for each in abs(value.value).as_integer_ratio())


@cache
def stride(element: Element, counter: str) -> int:
    """The bytes between two iterations, or a cache line if it is that far or not known."""
    slope = element.offset.coefficient(counter)
    is_far = slope.names or counter in (element.row or ZERO).names
    is_far = is_far or (element.indirect is not None and counter in names_in(element.indirect))
    return CACHE_LINE if is_far else min(abs(slope.constant), CACHE_LINE)


@cache
def stream(element: Element) -> tuple[str, Polynomial | None, Polynomial, int]:
    """The same for elements that share their cache lines."""
    constant = element.offset.constant
    return element.array, element.row, element.offset - constant, round(constant / (4 * CACHE_LINE))


def feeds_next_iteration(loop: Loop) -> bool:
    """Whether an inner loop reads another row of the array that it stores, as a wavefront does."""
    plain = [each for inner in loops(loop.body) for each in statements(inner.body)]
    stored = [each.target for each in plain if isinstance(each, Assign) and isinstance(each.target, Element)]
    read = [part for each in plain for part in reads(each) if isinstance(part, Element)]
    return any(
        loop.counter in left.names and left != right and not (left - right).names
        for one in stored
        for other in read
        if one.array == other.array
        for left, right in zip(one.subscripts, other.subscripts, strict=True)
    )


def code_length(block: Block, width: int = 1, copies: int = 1) -> int:
    """Roughly the operations that are written out for it. What goes lane by lane is, for each lane."""
    total = 0
    for statement in block:
        if isinstance(statement, Vector):
            total += code_length(statement.body, statement.width, statement.copies)
        elif isinstance(statement, EachLane):
            total += code_length(statement.body) * width * copies
        else:
            own = [part for each in expressions(statement) for part in parts(each)]
            apart = sum(isinstance(each, Element) and stride(each, LANE) > each.type.size for each in own)
            total += (len(own) + apart * (width - 1)) * copies
            total += sum(code_length(each, width, copies) for each in blocks(statement))
    return total
