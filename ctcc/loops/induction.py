"""Gives closed forms to the integers and pointers that a loop steps, and a count to any loop."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec.structs import replace

from ctcc.loops.ir import (
    CAST,
    COUNT,
    LONG,
    NEGATE,
    POINTER,
    SELECT,
    Assign,
    Block,
    Const,
    Expr,
    For,
    Input,
    Load,
    Nest,
    Op,
    Refusal,
    Statement,
    Type,
    Var,
    binary,
    can_raise,
    cast,
    integer,
)
from ctcc.loops.rotation import with_fixed_pointers
from ctcc.loops.scalars import assigned, exposed
from ctcc.loops.walk import parts, rebuilt, replaced

_UNKNOWN = Var(LONG, "ctcc_unknown")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}
_MOST_PARTS = 200


def with_closed_forms(nest: Nest) -> Nest:
    body = _block(with_fixed_pointers(nest).body)
    # One that the nest reads and then assigns gets a twin that keeps its first value.
    moving = assigned(body) & exposed(body)
    twins = {
        each.variable: Input(Var(each.variable.type, f"{each.variable.name}_given"), each.text)
        for each in nest.inputs
        if each.variable in moving and _can_step(each.variable)
    }
    starts = tuple(Assign(variable, twin.variable) for variable, twin in twins.items())
    return replace(nest, inputs=(*nest.inputs, *twins.values()), body=(*starts, *body))


def _block(block: Block) -> Block:
    return tuple(
        each
        for statement in block
        for each in (_loop(statement) if isinstance(statement, For) else (statement,))
    )


def _can_step(variable: Var) -> bool:
    return not variable.type.is_float and variable.type.size >= 4


def _loop(loop: For) -> list[Statement]:
    body, name = _block(loop.body), loop.counter.name
    changing = assigned(body) | {loop.counter}
    tested = {part for part in parts(loop.condition) if isinstance(part, Var)}
    ends = _ends(body)
    found = {
        each: _step(each, ends[each], changing)
        for each in (exposed(body) | tested) & ends.keys()
        if _can_step(each)
    }
    steps = {each: step for each in sorted(found, key=lambda each: each.name) if (step := found[each])}
    is_counted = loop.counter in tested
    if is_counted and not steps:
        return [replace(loop, body=body)]
    firsts = {each: Var(each.type, f"{each.name}_before_{name}") for each in (loop.counter, *steps)}
    count = Var(LONG, f"{name}_count")
    before = [Assign(first, loop.start if each == loop.counter else each) for each, first in firsts.items()]
    trips = _count(loop, {**steps, loop.counter: integer(loop.counter.type, loop.step)}, changing)
    before.append(Assign(count, _with(trips, firsts)))
    trip = binary("-", cast(LONG, loop.counter), cast(LONG, firsts[loop.counter]))
    trip = binary("*", trip, Const(LONG, loop.step))
    now = {each: _advanced(firsts[each], step, trip) for each, step in steps.items()}
    inside = {each: Var(each.type, f"{each.name}_in_{name}") for each in steps}
    body = (
        *(Assign(inside[each], value) for each, value in now.items()),
        *replaced(body, dict(inside.items())),
    )
    condition = _with(loop.condition, now)
    assert isinstance(condition, Op)
    counted = replace(loop, body=body, condition=condition, steps=tuple(steps.values()))
    if not is_counted:
        tested_values = tuple(each for each in condition.operands if each.type != POINTER)
        counted = replace(
            counted, condition=Op(condition.type, "<", (loop.counter, count)), tested=tested_values
        )
    return [
        *before,
        counted,
        *(Assign(each, _advanced(firsts[each], step, count)) for each, step in steps.items()),
    ]


def _with(value: Expr, values: Mapping[Var, Expr]) -> Expr:
    return rebuilt(value, lambda part: values.get(part, part) if isinstance(part, Var) else part)


def _advanced(first: Var, step: Expr, trips: Expr) -> Expr:
    return Op(first.type, "+", (first, binary("*", step, cast(step.type, trips))))


def _ends(body: Block) -> dict[Var, Expr]:
    """Each variable's value after one iteration, in terms of the values before it."""
    known: dict[Var, Expr] = {}
    is_risky = False
    for statement in body:
        if isinstance(statement, Assign) and isinstance(statement.target, Var):
            value = _with(statement.value, known)
            known[statement.target] = value if len(parts(value)) <= _MOST_PARTS else _UNKNOWN
        elif not isinstance(statement, Assign):
            # The source works an inner loop's steps out only if that loop runs.
            steps = (_with(each, known) for each in statement.steps) if isinstance(statement, For) else ()
            is_risky |= any(
                isinstance(part, Load) or can_raise(part) for each in steps for part in parts(each)
            )
            known |= dict.fromkeys(assigned((statement,)), _UNKNOWN)
    return {} if is_risky else known


def _step(variable: Var, end: Expr, changing: set[Var]) -> Expr | None:
    """What each iteration adds to it; for a pointer, in bytes."""
    kind = LONG if variable.type == POINTER else variable.type
    if end == variable:
        return Const(kind, 0)
    if not (isinstance(end, Op) and end.operator in ("+", "-")):
        return None
    for rest, term in (end.operands, end.operands[::-1])[: 1 + (end.operator == "+")]:
        if _is_invariant(term, changing) and term.type == kind and (step := _step(variable, rest, changing)):
            return binary(end.operator, step, term)
    return None


def _is_invariant(value: Expr, changing: set[Var]) -> bool:
    return not any(part.type.is_float or part in changing or part == _UNKNOWN for part in parts(value))


def _slope(value: Expr, steps: Mapping[Var, Expr], changing: set[Var]) -> int | None:
    if _is_invariant(value, changing):
        return 0
    if isinstance(value, Var):
        step = steps.get(value)
        return (
            int(integer(Type("signed", step.type.size), int(step.value)).value)
            if isinstance(step, Const)
            else None
        )
    if not isinstance(value, Op) or value.operator not in (CAST, NEGATE, "+", "-") or value.type.is_float:
        return None
    slopes = [_slope(each, steps, changing) for each in value.operands]
    signs = {NEGATE: (-1,), "-": (1, -1)}.get(value.operator, (1, 1))
    return (
        None
        if None in slopes
        else sum(sign * (slope or 0) for sign, slope in zip(signs, slopes, strict=False))
    )


def _count(loop: For, steps: Mapping[Var, Expr], changing: set[Var]) -> Expr:
    """In terms of the variables' first values. It holds if the two sides of the test do not wrap."""
    (low, high), operator = loop.condition.operands, loop.condition.operator
    slopes = [_slope(each, steps, changing) for each in (low, high)]
    if slopes == [None, 0] and isinstance(low, Var) and low in steps and operator in ("<", "<="):
        return _count_of_strides(cast(LONG, low), cast(LONG, high), cast(LONG, steps[low]), operator)
    if slopes[0] is None or slopes[1] is None or slopes[0] == slopes[1]:
        raise Refusal(f"{loop.origin} does not move towards its end by a constant step")
    pace = slopes[0] - slopes[1]
    if pace < 0:
        low, high, operator, pace = high, low, _MIRRORED[operator], -pace
    if operator[0] == ">" or (operator == "!=" and pace > 1 and low.type != POINTER):
        raise Refusal(f"the test of {loop.origin} may never end it")
    distance = binary("-", cast(LONG, high), cast(LONG, low))
    distance = binary("+", distance, Const(LONG, pace - 1 + (operator == "<=")))
    count: Expr = Op(LONG, SELECT, (binary(">", distance, Const(LONG, 0)), distance, Const(LONG, 0)), COUNT)
    return binary("/", count, Const(LONG, pace)) if pace > 1 else count


def _count_of_strides(low: Expr, high: Expr, stride: Expr, operator: str) -> Expr:
    """It is 0 if the stride is not positive, and the guard then leaves the loop to the user's code."""
    zero, last = Const(LONG, 0), binary("-", binary("-", high, low), Const(LONG, int(operator == "<")))
    count = binary("+", binary("/", last, stride), Const(LONG, 1))
    count = Op(LONG, SELECT, (binary(">=", last, zero), count, zero))
    return Op(LONG, SELECT, (binary(">", stride, zero), count, zero))
