"""The cases in which the user's compiler would not do a nest's arithmetic as it is written."""

from __future__ import annotations

from dataclasses import replace

from ctcc.loops.build import Build
from ctcc.loops.ir import (
    ABSOLUTE,
    CALL,
    CAST,
    DOUBLE,
    FLOAT,
    NEGATE,
    SELECT,
    SQRT,
    Assign,
    Element,
    Expr,
    Nest,
    Op,
    Refusal,
    Type,
)
from ctcc.loops.walk import (
    expressions,
    names_in,
    operands,
    parts,
    placed,
    reads,
    statements,
    values,
    with_parts,
)


def as_compiled(nest: Nest, build: Build) -> Nest:
    """The nest with each effect in view. Raises Refusal if its results rest on the compiler's choices."""
    operations = [each for each in values(nest.body) if isinstance(each, Op)]
    if build.loses_rounding_to_float and _widens_what_it_narrowed(nest):
        raise Refusal(
            "it rounds a double to float and widens it again, which this compiler's vectoriser gets wrong"
        )
    called = {each.function.removesuffix("f") for each in operations if each.operator == CALL}
    if {"sin", "cos"} <= called:
        raise Refusal("the compiler may join `sin` and `cos` into one call")
    if not called:
        return nest
    for statement in statements(nest.body):
        failing = {part for value in expressions(statement) for part in parts(value) if _is_library(part)}
        if len(failing) > 1:
            raise Refusal("one statement has two maths calls, whose order decides errno")
    return replace(nest, body=with_parts(nest.body, _root_as_call))


def _widens_what_it_narrowed(nest: Nest) -> bool:
    def narrows(value: Expr) -> bool:
        if isinstance(value, Op) and value.operator in (SELECT, NEGATE, ABSOLUTE):
            return any(map(narrows, value.operands))
        return (
            _converts(value, DOUBLE, FLOAT)
            or (value.array if isinstance(value, Element) else value) in holders
        )

    assignments = [each for each in statements(nest.body) if isinstance(each, Assign)]
    holders: set[object] = set()
    for each in assignments * len(assignments):
        if narrows(each.value):
            holders.add(each.target.array if isinstance(each.target, Element) else each.target)
    stored: list[Expr] = [each.target for each in assignments]
    for statement, path in placed(nest.body):
        for part in (part for part in reads(statement) if _converts(part, FLOAT, DOUBLE)):
            source = operands(part)[0]
            # As in `x[i] *= 0.5`, which reads each element before its only store.
            is_fresh = (
                isinstance(source, Element) and isinstance(statement, Assign) and source == statement.target
            )
            if narrows(source) and not (
                is_fresh and stored.count(source) == 1 and path and path[-1].counter in names_in(source)
            ):
                return True
    return False


def _converts(value: Expr, source: Type, to: Type) -> bool:
    return (
        isinstance(value, Op)
        and value.operator == CAST
        and (value.operands[0].type, value.type) == (source, to)
    )


def _is_library(value: Expr) -> bool:
    return isinstance(value, Op) and value.operator in (CALL, SQRT)


def _root_as_call(value: Expr) -> Expr:
    if isinstance(value, Op) and value.operator == SQRT:
        return Op(value.type, CALL, value.operands, "sqrt" + "f" * (value.type == FLOAT))
    return value
