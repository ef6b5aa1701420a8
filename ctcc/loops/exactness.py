"""The cases in which the user's compiler would not do a nest's arithmetic as it is written."""

from __future__ import annotations

from msgspec.structs import replace

from ctcc.loops.build import Build
from ctcc.loops.ir import (
    ABSOLUTE,
    BORROWED,
    CALL,
    CAST,
    DOUBLE,
    FLOAT,
    FUSED,
    NEGATE,
    SELECT,
    SQRT,
    UNFUSED,
    Assign,
    Element,
    Expr,
    Nest,
    Op,
    Refusal,
    Type,
    without_sign,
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
    if build.seen_fusion and not _is_fused_as_seen(nest):
        raise Refusal("it is not known how gcc fuses its sums; -ffp-contract=off would allow it")
    if build.fuses_pairs and _adds_and_subtracts_products(nest):
        raise Refusal(
            "for this CPU this compiler may fuse a sum and a difference of products, whatever it is told"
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


def _is_fused_as_seen(nest: Nest) -> bool:
    """Every addition was looked up, and none may have been fused with a product that reached it by a name."""
    products: set[tuple[object, int]] = set()

    def may_be_product(value: Expr, loop: int) -> bool:
        if isinstance(value, Op) and value.operator in (SELECT, NEGATE):
            return any(may_be_product(each, loop) for each in value.operands[-2:])
        if isinstance(value, Op):
            return value.operator == "*" or (value.operator == "/" and not elements_in(value.operands[1]))
        return (value.array if isinstance(value, Element) else value, loop) in products

    def elements_in(value: Expr) -> bool:
        return any(isinstance(part, Element) for part in parts(value))

    found = [(each, id(path[-1]) if path else 0) for each, path in placed(nest.body)]
    for statement, loop in found * 2:
        if isinstance(statement, Assign) and may_be_product(statement.value, loop):
            target = statement.target
            products.add((target.array if isinstance(target, Element) else target, loop))
    sums = [
        (each, loop)
        for statement, loop in found
        for each in reads(statement)
        if isinstance(each, Op) and each.type.is_float and each.operator in ("+", "-", FUSED)
    ]
    for each, loop in sums:
        named = (part for part in each.operands if not _is_product(part))
        is_fused = each.operator == FUSED
        if any(may_be_product(part, loop) for part in named) if is_fused else each.function != UNFUSED:
            return False
    # gcc does equal sums once, and the one that it drops leaves no trace.
    of_products = {
        each for each, _ in sums if each.operator == FUSED or any(_is_product(x) for x in each.operands)
    }
    return len(of_products) == 1 or not any(each.function == BORROWED for each in of_products)


def _adds_and_subtracts_products(nest: Nest) -> bool:
    """A variable or an element may hold the product."""
    assignments = [each for each in statements(nest.body) if isinstance(each, Assign)]
    holders = {each.target for each in assignments if any(map(_is_product, parts(each.value)))}
    operators = {
        each.operator
        for each in values(nest.body)
        if isinstance(each, Op) and each.type.is_float
        if any(_is_product(side) or without_sign(side) in holders for side in each.operands)
    }
    return "+" in operators and bool({"-", NEGATE} & operators)


def _is_product(value: Expr) -> bool:
    return isinstance(inner := without_sign(value), Op) and inner.operator == "*"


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
    targets = [each.target.array if isinstance(each.target, Element) else each.target for each in assignments]
    while new := {x for x, each in zip(targets, assignments, strict=True) if narrows(each.value)} - holders:
        holders |= new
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
