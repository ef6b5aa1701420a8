"""Loop peeling: with its first and last iterations written out, a loop's tests of its counter are settled.

That is how stencils treat their boundaries: `j > 0 ? j - 1 : 0`, `if (j == n - 1)` or `(j + 1) % n`.
"""

from __future__ import annotations

from collections.abc import Callable

from msgspec.structs import replace

from ctcc.loops.addresses import Addresses, NotAffine
from ctcc.loops.guard import Guard
from ctcc.loops.ir import (
    COMPARISONS,
    FROM,
    INT,
    POINTER,
    SELECT,
    Assign,
    Const,
    Expr,
    For,
    If,
    Op,
    Statement,
    Var,
    binary,
)
from ctcc.loops.polynomial import Polynomial
from ctcc.loops.walk import assignment, parts, rebuilt, statements, values

_WIDEST_EDGE = 3


def edge_width(loop: For) -> int:
    """How many iterations at each end of an innermost loop may differ from the others."""
    if isinstance(loop.start, Var) and loop.start.name == FROM:
        return 0  # A thread's share may be shorter than the edges.
    following: set[Expr] = {loop.counter}
    for each in statements(loop.body):
        if isinstance(each, For):
            return 0
        if isinstance(each, Assign) and isinstance(each.target, Var) and _follows(each.value, following):
            following.add(each.target)
    tests = [each for each in values(loop.body) if _is_test(each) and _follows(each, following)]
    steps = [
        each.value for each in statements(loop.body) if isinstance(each, Assign) and each.target in following
    ]
    reaches = (_reach(part) for each in (*tests, *steps) for part in parts(each) if isinstance(part, Op))
    return max([1, *(each for each in reaches if each <= _WIDEST_EDGE)]) if tests else 0


def _is_test(value: Expr) -> bool:
    return isinstance(value, Op) and value.operator in (*COMPARISONS, "%")


def _follows(value: Expr, variables: set[Expr]) -> bool:
    """By integer arithmetic alone, and not as an index into memory."""
    if not isinstance(value, Op) or value.type.is_float or value.type == POINTER:
        return value in variables
    return any(_follows(each, variables) for each in value.operands)


def _reach(value: Op) -> int:
    constant = value.operands[-1]
    if (
        value.operator not in ("+", "-", *COMPARISONS)
        or not isinstance(constant, Const)
        or constant.type.is_float
    ):
        return 0
    return abs(int(constant.value)) + (value.operator in (">", "<=", "==", "!="))


class EdgeTests:
    """For one part of a peeled loop, in which `counter` counts. The guard has `spare` at least 0."""

    def __init__(self, addresses: Addresses, guard: Guard, counter: Var, spare: Polynomial) -> None:
        self._addresses, self._guard, self._counter, self._spare = addresses, guard, counter, spare
        self.has_settled_any = False

    def settled(self, statement: Statement, resolved: Callable[[Expr], Expr]) -> Statement:
        """In its own expressions. `resolved` puts in the values of variables."""

        def change(part: Expr) -> Expr:
            if isinstance(part, Op) and part.operator == SELECT and isinstance(part.operands[0], Const):
                return part.operands[1 if part.operands[0].value else 2]
            if not (isinstance(part, Op) and _is_test(part) and _follows(resolved(part), {self._counter})):
                return part
            try:
                left, right = (self._addresses.exact(resolved(each)) for each in part.operands)
            except NotAffine:
                return part
            new = (
                self._remainder(part, left, right)
                if part.operator == "%"
                else self._truth(part, left - right)
            )
            self.has_settled_any |= new is not part
            return new

        if isinstance(statement, If):
            return replace(statement, condition=rebuilt(statement.condition, change))
        assert isinstance(statement, Assign)
        return assignment(rebuilt(statement.target, change), rebuilt(statement.value, change))

    def _remainder(self, whole: Op, value: Polynomial, modulus: Polynomial) -> Expr:
        for turns in range(3):
            rest = value - modulus * turns
            sides = [rest, modulus - 1 - rest]
            if all(map(self._holds, sides)):
                dividend, divisor = whole.operands
                return binary("-", dividend, binary("*", divisor, Const(divisor.type, turns)))
        return whole

    def _truth(self, test: Op, excess: Polynomial) -> Expr:
        is_above, is_below = self._holds(excess - 1), self._holds(-excess - 1)
        is_at_least, is_at_most = self._holds(excess), self._holds(-excess)
        holds, fails = {
            "<": (is_below, is_at_least),
            "<=": (is_at_most, is_above),
            ">": (is_above, is_at_most),
            ">=": (is_at_least, is_below),
            "==": (not excess, is_above or is_below),
            "!=": (is_above or is_below, not excess),
        }[test.operator]
        return Const(INT, int(holds)) if holds or fails else test

    def _holds(self, value: Polynomial) -> bool:
        """Whether it is at least 0 throughout."""
        least = self._guard.least(value, self._addresses.path)
        return any(not each.names and each.constant >= 0 for each in (least, least - self._spare))
