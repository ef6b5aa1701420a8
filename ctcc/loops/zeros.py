"""Which values are never -0. Among those the greatest is the same in any order, and by any library."""

from __future__ import annotations

import math
from collections.abc import Collection
from enum import IntEnum

from ctcc.loops.ir import (
    ABSOLUTE,
    CAST,
    EXTREMES,
    FUSED,
    SELECT,
    SQRT,
    Assign,
    Block,
    Const,
    Expr,
    Nest,
    Op,
    Refusal,
    Var,
)
from ctcc.loops.scalars import assigned, exposed
from ctcc.loops.walk import parts, statements, values


class Sign(IntEnum):
    """What is known of a value, unless it is a NaN."""

    ANY, NOT_MINUS_ZERO, PLUS = range(3)


class Signs:
    """Within a block. The `tested` variables are not -0 before it."""

    def __init__(self, block: Block, tested: Collection[Var] = ()) -> None:
        self._known = dict.fromkeys(assigned(block), Sign.PLUS)
        self._known |= {each: Sign(each in tested) for each in exposed(block)}
        changes = [each for each in statements(block) if isinstance(each, Assign)]
        while lower := {
            each.target: sign
            for each in changes
            if isinstance(each.target, Var) and (sign := self.of(each.value)) < self._known[each.target]
        }:
            self._known |= lower

    def of(self, value: Expr) -> Sign:
        if not value.type.is_float:
            return Sign.ANY
        if isinstance(value, Const):
            return Sign.PLUS if math.copysign(1, value.value) > 0 else Sign(value.value != 0)
        if not isinstance(value, Op):
            return self._known.get(value, Sign.ANY) if isinstance(value, Var) else Sign.ANY
        operator, given = value.operator, value.operands
        if operator == ABSOLUTE or (operator == "*" and _are_alike(*given)):
            return Sign.PLUS
        if operator in (SELECT, *EXTREMES):
            return min(map(self.of, given[-2:]))
        given = given[2:] if operator == FUSED and _are_alike(*given[:2]) else given
        keeps_sign = operator in ("+", "*", "/", FUSED, SQRT, CAST)
        return Sign.PLUS if keeps_sign and min(map(self.of, given)) == Sign.PLUS else Sign.ANY


def _are_alike(one: Expr, other: Expr) -> bool:
    """Constants are equal whatever the signs of their zeros."""
    return one == other and repr(one) == repr(other)


def must_not_be_minus_zero(nest: Nest) -> list[Var]:
    """The inputs that the call must test, since C lets `fmax(0.0, -0.0)` be either."""
    calls = [each for each in values(nest.body) if isinstance(each, Op) and each.operator in EXTREMES]
    open_calls = [
        each for each in calls if not any(isinstance(side, Const) and side.value for side in each.operands)
    ]
    if not open_calls:
        return []
    given = exposed(nest.body) & {part for each in open_calls for part in parts(each)}
    tested = [each.variable for each in nest.inputs if each.variable in given and each.variable.type.is_float]
    signs = Signs(nest.body, tested)
    for each in open_calls:
        if not signs.of(each):
            raise Refusal(
                f"compilers differ on which zero `{each.operator}` gives for 0 and -0; `?:` would allow it"
            )
    return tested
