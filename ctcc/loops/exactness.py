"""The cases in which the user's compiler would not do a nest's arithmetic as it is written."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ctcc.loops.arrays import Layout
from ctcc.loops.build import Build
from ctcc.loops.ir import (
    ABSOLUTE,
    CALL,
    CAST,
    COMPARISONS,
    DOUBLE,
    FLOAT,
    NEGATE,
    SELECT,
    SQRT,
    Assign,
    Block,
    Element,
    Expr,
    If,
    Loop,
    Nest,
    Op,
    Refusal,
    Type,
    Var,
)
from ctcc.loops.polyhedra import is_rectangular
from ctcc.loops.scalars import assigned
from ctcc.loops.walk import (
    Path,
    blocks,
    expressions,
    loops,
    names_in,
    operands,
    parts,
    placed,
    reads,
    statements,
    values,
    with_parts,
)
from ctcc.loops.work import is_power_of_two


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


def must_be_unknown(
    nest: Nest, layout: Layout, build: Build, long_counters: set[str]
) -> list[frozenset[str]]:
    """Sets of inputs, in each of which one must not be a constant to the compiler.

    A compiler that knows a formula's operands works it out itself, and rounds in its own way: clang as if fused,
    and either one a maths call more exactly than the library. It does so for a loop's first
    and last iterations too, so a counter is no protection. It cannot know what a long loop reads.
    """
    known = {each.variable.name for each in nest.inputs if each.is_constant}
    own = assigned(nest.body)
    given = {each.variable.name for each in nest.inputs if each.variable not in own and not each.is_object}

    def is_data(value: Expr, variables: set[Var]) -> bool:
        if isinstance(value, Element):
            return layout.arrays[value.array].root not in known and bool(names_in(value) & long_counters)
        if isinstance(value, Op) and value.operator == SELECT:
            return all(is_data(each, variables) for each in value.operands[1:])
        if isinstance(value, Op):
            return any(is_data(each, variables) for each in _deciding(value))
        return value in variables

    needs: list[frozenset[str]] = []

    def require(formula: Op) -> None:
        inputs = {name for part in _sure_leaves(formula) for name in names_in(part)} & given
        if not inputs:
            what = f"a call of `{formula.function}`" if formula.operator == CALL else "a product and sum"
            raise Refusal(f"the compiler might work out {what} in it ahead, and round differently")
        needs.append(frozenset(inputs))

    def visit(block: Block, data: set[Var], path: Path, is_settled: bool) -> set[Var]:
        """The variables that hold data afterwards."""
        for statement in block:
            for formula in _foldable(expressions(statement), build) if is_settled else ():
                # gcc moves a call's first run out of the loop, where it may know what was just stored.
                summed = data & assigned(tuple(loops(block))) & set(parts(formula))
                if not (is_data(formula, data) and (formula.operator != CALL or summed)):
                    require(formula)
            if isinstance(statement, Assign) and isinstance(target := statement.target, Var):
                data = data | {target} if is_data(statement.value, data) else data - {target}
            elif isinstance(statement, If):
                data = set.intersection(*(visit(arm, data, path, is_settled) for arm in blocks(statement)))
            elif isinstance(statement, Loop):
                inside = (*path, statement)
                while not data <= (after := visit(statement.body, data, inside, False)):
                    data = data & after
                after = visit(statement.body, data, inside, True) if is_settled else after
                # The guard has tested that a loop of a rectangular nest runs.
                data = after if is_rectangular(inside) else data
        return data

    visit(nest.body, set(), (), True)
    return list(dict.fromkeys(needs))


def can_be_folded(nest: Nest, build: Build) -> bool:
    return any(any(_foldable(expressions(each), build)) for each in statements(nest.body))


def _foldable(formulas: tuple[Expr, ...], build: Build) -> Iterator[Op]:
    for value in (part for formula in formulas for part in parts(formula)):
        if not isinstance(value, Op):
            continue
        if value.operator == CALL and value.function.removesuffix("f") != "sqrt":
            yield value
        elif build.folds_fused and value.type.is_float and value.operator in ("+", "-"):
            if any(map(_is_rounded_product, value.operands)):
                yield value


def _is_rounded_product(value: Expr) -> bool:
    if isinstance(value, Op) and value.operator == NEGATE:
        return _is_rounded_product(value.operands[0])
    return isinstance(value, Op) and value.operator == "*" and not any(map(is_power_of_two, value.operands))


def _deciding(value: Op) -> tuple[Expr, ...]:
    """The compiler may work a formula out for each arm of a choice."""
    return () if value.operator == SELECT or value.operator in COMPARISONS else value.operands


def _sure_leaves(value: Expr) -> Iterator[Expr]:
    if isinstance(value, Op):
        for operand in _deciding(value):
            yield from _sure_leaves(operand)
    elif not isinstance(value, Element):
        yield value
