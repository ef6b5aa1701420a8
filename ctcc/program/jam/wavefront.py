"""Spots a sweep in place, where each element needs the one before it and one in the next or previous row.

This only chooses how to arrange the lanes. The guard decides whether that is safe.
"""

from collections.abc import Iterable
from itertools import product

from ctcc.program.jam.tree import LOCATIONS, Expression, Loop

# Each lane runs this many iterations behind the one before, which allows for diagonal neighbours.
SKEW = 2


def is_wavefront(outer: Loop, inner: Loop, stored: list[Expression], used: list[Expression]) -> bool:
    """Tries the subscripts with arbitrary numbers for all names, and looks for equal addresses."""

    def addresses(places: list[Expression], rows: Iterable[int], columns: Iterable[int]) -> set[int]:
        return {
            _address(place, {outer.counter: _after(outer, row), inner.counter: _after(inner, column)})
            for place, row, column in product(places, rows, columns)
        }

    written = addresses(stored, [0], [0])
    is_recurrence = written & addresses(used, [0], [1])
    return bool(is_recurrence and written & addresses(used, [-1, 1], range(-SKEW, SKEW + 1)))


def _after(loop: Loop, steps: int) -> int:
    return hash(loop.counter) + (steps if loop.sign == "+" else -steps)


def _address(place: Expression, counters: dict[Expression, int]) -> int:
    if place.kind in ("[]", "*x"):
        return sum(_number(operand, counters) for operand in place.operands)
    return hash((place.form, *(_number(operand, counters) for operand in place.operands)))


def _number(value: Expression, counters: dict[Expression, int]) -> int:
    if value.kind in LOCATIONS:
        return hash(str(_address(value, counters)))
    if value.kind == "&x":
        return _address(value.operands[0], counters)
    match value.kind, *(_number(operand, counters) for operand in value.operands):
        case "+", int(left), int(right):
            return left + right
        case "-", int(left), int(right):
            return left - right
        case "*", int(left), int(right):
            return left * right
        case "-x", int(operand):
            return -operand
        case "cast", int(operand):
            return operand
        case ("number",) if value.form.rstrip("uUlL").isdecimal():
            return int(value.form.rstrip("uUlL"))
        case parts:
            return counters.get(value, hash((value.form, parts)))
