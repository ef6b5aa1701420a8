"""Unrolls a time loop that swaps or rotates its arrays, so that each copy of its body has fixed pointers."""

from __future__ import annotations

from msgspec.structs import replace

from ctcc.loops.ir import (
    COUNT,
    INT,
    LONG,
    POINTER,
    SELECT,
    Assign,
    Block,
    Const,
    Expr,
    For,
    Nest,
    Op,
    Statement,
    Var,
    binary,
    cast,
)
from ctcc.loops.scalars import assigned, exposed
from ctcc.loops.walk import parts, replaced, with_blocks

_LONGEST_PERIOD = 3
_ZERO = Const(LONG, 0)


def with_fixed_pointers(nest: Nest) -> Nest:
    *before, loop = nest.body
    if not (isinstance(loop, For) and _counts_up(loop) and (turns := _turns(loop.body))):
        return nest
    name, period = loop.counter.name, Const(LONG, len(turns))
    first, count, rounds = (Var(LONG, f"{name}_{each}") for each in ("origin", "steps", "rounds"))
    starts = {each: Var(POINTER, f"{each.name}_at_first") for each in turns[0]}
    length = binary("-", cast(LONG, loop.condition.operands[1]), first)
    length = binary("+", length, Const(LONG, int(loop.condition.operator == "<=")))

    def step(number: int, round_: Expr) -> Block:
        """Each pointer is given the value that it has anyway, in a form that needs no earlier step."""
        now = binary("+", first, binary("+", binary("*", round_, period), Const(LONG, number)))
        pointers = (Assign(each, starts[source]) for each, source in turns[number].items())
        return Assign(loop.counter, cast(loop.counter.type, now)), *pointers, *_copy(loop.body, number)

    def counted(part: str, stop: Expr, body: Block, is_optional: bool) -> For:
        counter = Var(LONG, f"{name}_{part}")
        test, origin = Op(INT, "<", (counter, stop)), loop.origin.with_part(part)
        return For(origin, counter, _ZERO, test, 1, body, None, is_optional=is_optional)

    whole = sum((step(number, Var(LONG, f"{name}_round")) for number in range(len(turns))), ())
    left = binary("%", count, period)
    body: list[Statement] = [
        *before,
        Assign(first, cast(LONG, loop.start)),
        Assign(count, Op(LONG, SELECT, (binary(">", length, _ZERO), length, _ZERO), COUNT)),
        Assign(rounds, binary("/", count, period)),
        *(Assign(start, each) for each, start in starts.items()),
        counted("round", rounds, whole, False),
    ]
    for number in range(len(turns) - 1):
        is_left = cast(LONG, binary(">", left, Const(LONG, number)))
        body.append(counted(f"left{number}", is_left, step(number, rounds), True))
    body += [Assign(loop.final, cast(loop.final.type, binary("+", first, count)))] if loop.final else []
    return replace(nest, body=tuple(body))


def _counts_up(loop: For) -> bool:
    (counter, limit), operator = loop.condition.operands, loop.condition.operator
    changing = assigned(loop.body) | {loop.counter}
    return (
        (counter, loop.step) == (loop.counter, 1)
        and (operator == "<" or (operator == "<=" and counter.type.kind == "signed"))
        and changing.isdisjoint(parts(limit))
        and any(isinstance(each, For) for each in loop.body)
    )


def _turns(body: Block) -> list[dict[Var, Var]]:
    """For each step of the period, whose first value each pointer has. Empty unless they trade places."""
    sources: dict[Var, Expr] = {}
    for each in body:
        if isinstance(each, Assign) and isinstance(each.target, Var):
            value = each.value
            sources[each.target] = sources.get(value, value) if isinstance(value, Var) else value
        else:
            sources |= dict.fromkeys(assigned((each,)), _ZERO)
    moving = sorted((each for each in exposed(body) & sources.keys() if each.type == POINTER), key=str)
    if {sources[each] for each in moving} != set(moving):
        return []
    turns = [{each: each for each in moving}]
    while len(turns) <= _LONGEST_PERIOD:
        following = {each: turns[-1][source] for each in moving if isinstance(source := sources[each], Var)}
        if following == turns[0]:
            return turns if len(turns) > 1 else []
        turns.append(following)
    return []


def _copy(block: Block, number: int) -> Block:
    """Its loops have counters and origins of their own."""

    def one(statement: Statement) -> Statement:
        statement = with_blocks(statement, lambda inner: _copy(inner, number))
        if not isinstance(statement, For):
            return statement
        counter = Var(statement.counter.type, f"{statement.counter.name}_turn{number}")
        own = replace(statement, counter=counter, origin=statement.origin.with_part(f"turn {number}"))
        return replaced((own,), {statement.counter: counter})[0]

    return tuple(map(one, block))
