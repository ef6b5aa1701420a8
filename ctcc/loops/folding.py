"""The formulas of a nest that the user's compiler might work out ahead, and round in its own way.

clang works out `a * b + c` as if fused, but rounds the product if it knows only `a` and `b`. gcc works it out
unfused, and a maths call or a complex product more exactly than a run does. They do so for a loop's first and
last iterations too, so a counter is no protection. They cannot know what a long loop reads.
"""

from __future__ import annotations

from collections.abc import Iterator

from ctcc.loops.arrays import Layout
from ctcc.loops.build import Build
from ctcc.loops.ir import (
    CALL,
    COMPARISONS,
    FUSED,
    NEGATE,
    POINTER,
    POWER,
    PRODUCT_PARTS,
    SELECT,
    Assign,
    Block,
    Const,
    Element,
    Expr,
    If,
    Loop,
    Nest,
    Op,
    Refusal,
    Statement,
    Var,
)
from ctcc.loops.polyhedra import is_rectangular
from ctcc.loops.scalars import assigned
from ctcc.loops.walk import Path, blocks, expressions, loops, names_in, parts, statements, values
from ctcc.loops.work import is_power_of_two


def must_be_unknown(
    nest: Nest, layout: Layout, build: Build, long_counters: set[str]
) -> list[frozenset[str]]:
    """Sets of inputs, in each of which one must not be a constant to the compiler."""
    flow = _DataFlow(nest, layout, build, long_counters)
    flow.visit(nest.body, set(), ())
    own = assigned(nest.body)
    given = {
        each.variable.name
        for each in nest.inputs
        if each.variable not in own and each.variable.type != POINTER
    }
    needs = []
    for formula in flow.without_data:
        if not (inputs := {name for part in _sure_leaves(formula) for name in names_in(part)} & given):
            what = (
                f"a call of `{formula.function}`"
                if formula.operator == CALL or formula.function == POWER
                else "a product and sum"
            )
            raise Refusal(f"the compiler might work out {what} in it ahead, and round differently")
        needs.append(frozenset(inputs))
    return list(dict.fromkeys(needs))


def can_be_folded(nest: Nest, build: Build) -> bool:
    return any(any(_formulas(each, build)) for each in statements(nest.body))


class _DataFlow:
    """Follows which variables hold data that the compiler cannot know."""

    def __init__(self, nest: Nest, layout: Layout, build: Build, long_counters: set[str]) -> None:
        self._layout, self._build, self._long_counters = layout, build, long_counters
        self._tables = {each.variable.name for each in nest.inputs if each.is_constant}
        # Where `x == 0.1` holds, the compiler knows x.
        tests = (each for each in values(nest.body) if isinstance(each, Op) and each.operator in ("==", "!="))
        self._compared = {
            side for each in tests for side in each.operands if Const(side.type, 0) not in each.operands
        }
        self.without_data: list[Op] = []

    def visit(self, block: Block, data: set[Var], path: Path) -> set[Var]:
        """Those that hold data afterwards."""
        for statement in block:
            for formula in _formulas(statement, self._build):
                # gcc moves a call's first run out of the loop, where it may know what was just stored.
                summed = data & assigned(tuple(loops(block))) & set(parts(formula))
                if not (self._is_data(formula, data) and (formula.operator != CALL or summed)):
                    self.without_data.append(formula)
            if isinstance(statement, Assign) and isinstance(target := statement.target, Var):
                data = data | {target} if self._is_data(statement.value, data) else data - {target}
            elif isinstance(statement, If):
                data = set.intersection(*(self.visit(arm, data, path) for arm in blocks(statement)))
            elif isinstance(statement, Loop):
                inside = (*path, statement)
                while not data <= (after := self.visit(statement.body, data, inside)):
                    data = data & after
                # The guard has tested that a loop of a rectangular nest runs.
                data = after if is_rectangular(inside) else data
        return data

    def _is_data(self, value: Expr, variables: set[Var]) -> bool:
        if value in self._compared:
            return False
        if isinstance(value, Element):
            is_table = self._layout.arrays[value.array].root in self._tables
            return not is_table and bool(value.is_peeled or names_in(value) & self._long_counters)
        if isinstance(value, Op) and value.operator == SELECT:
            return all(self._is_data(each, variables) for each in value.operands[1:])
        if isinstance(value, Op):
            return any(self._is_data(each, variables) for each in _deciding(value))
        return value in variables


def _formulas(statement: Statement, build: Build) -> Iterator[Op]:
    for value in (part for each in expressions(statement) for part in parts(each) if isinstance(part, Op)):
        is_sum = build.folds_fused and value.type.is_float and value.operator in ("+", "-")
        is_inexact_call = value.operator == CALL and value.function.removesuffix("f") != "sqrt"
        if (
            is_inexact_call
            or value.function == POWER
            or value.operator in PRODUCT_PARTS
            or (build.fuses_late and value.operator == FUSED)
            or (is_sum and any(map(_is_rounded_product, value.operands)))
        ):
            yield value
        elif value.operator == FUSED and not build.is_loose:
            yield from filter(_is_rounded_product, [Op(value.type, "*", value.operands[:2])])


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
