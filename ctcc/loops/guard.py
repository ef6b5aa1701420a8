"""What is worked out and tested at run time, in order, before generated code takes a nest over."""

from __future__ import annotations

from collections.abc import Iterable
from math import gcd

from msgspec import Struct

from ctcc.loops.ir import Expr, Refusal, Var
from ctcc.loops.polynomial import Polynomial, extremes
from ctcc.loops.walk import Path

_SAFE_MAGNITUDE = 1 << 61


class Define(Struct, frozen=True):
    """A parameter, or an array's address. It may read only memory that the nest is sure to read."""

    variable: Var
    value: Expr


class Require(Struct, frozen=True):
    """That the value is at least 0."""

    value: Polynomial


class Uniform(Struct, frozen=True):
    """That the value equals the variable in every iteration, as the lengths of a matrix's rows do."""

    variable: Var
    value: Expr
    path: Path


class Inspect(Struct, frozen=True):
    """Finds the least and the greatest value of an indirect offset, as `{name}_low` and `{name}_high`."""

    name: str
    offset: Expr
    path: Path


class Span(Struct, frozen=True):
    """From the least of `lows` up to the greatest of `highs`, which lies outside."""

    lows: tuple[Polynomial, ...]
    highs: tuple[Polynomial, ...]


class Extent(Struct, frozen=True):
    """The bytes `span` after `base`; or after each pointer, `step` bytes apart, in `rows` of that table."""

    name: str
    base: str
    span: Span
    rows: Span | None = None
    step: int = 0
    may_wrap: bool = False  # an index that the nest tests before it uses it may have any value


class Apart(Struct, frozen=True):
    """That two extents share no byte; for one extent, that its rows do not."""

    first: Extent
    second: Extent


Check = Define | Require | Uniform | Inspect | Extent | Apart


class Guard:
    def __init__(self) -> None:
        self.checks: list[Check] = []
        self._required: dict[Polynomial, int] = {}

    def copy(self) -> Guard:
        other = Guard()
        other.checks, other._required = list(self.checks), dict(self._required)
        return other

    def require(self, value: Polynomial, otherwise: str) -> None:
        """`otherwise` is the reason for refusal if it can never hold."""
        if not value.names:
            if value.constant < 0:
                raise Refusal(otherwise)
            return
        divisor = gcd(*(factor for monomial, factor in value.terms.items() if monomial))
        value = Polynomial({monomial: factor // divisor for monomial, factor in value.terms.items()})
        place = self._required.setdefault(value - value.constant, len(self.checks))
        if place == len(self.checks):
            self.checks.append(Require(value))
        elif isinstance(known := self.checks[place], Require) and value.constant < known.value.constant:
            self.checks[place] = Require(value)

    def inspected(self, name: str, offset: Expr, path: Path) -> str:
        """The name of the inspection, which may be an earlier one's."""
        for check in self.checks:
            if isinstance(check, Inspect) and (check.offset, check.path) == (offset, path):
                return check.name
        self.checks.append(Inspect(name, offset, path))
        return name

    def cheapest_first(self) -> tuple[Check, ...]:
        """No definition or condition rests on an extent."""
        return tuple(sorted(self.checks, key=lambda check: not isinstance(check, Define | Require)))

    def least(self, value: Polynomial, path: Path) -> Polynomial:
        """No iteration has less. A stride is required to have the sign that it is written with."""
        for loop in reversed(path):
            slope = value.coefficient(loop.counter)
            rises = slope.leading[1] >= 0
            self.require(slope if rises else -slope, "")
            value = value.substituted(loop.counter, loop.start if rises else loop.stop - 1)
        return value

    def greatest(self, value: Polynomial, path: Path) -> Polynomial:
        return -self.least(-value, path)

    def span(self, pieces: Iterable[tuple[Polynomial, int, Path]]) -> Span:
        """Of offsets, each with its size."""
        ends = [
            (self.least(offset, path), self.greatest(offset, path) + size) for offset, size, path in pieces
        ]
        return span_between(ends)


def span_between(ends: list[tuple[Polynomial, Polynomial]]) -> Span:
    return Span(tuple(extremes((low for low, _ in ends), -1)), tuple(extremes((high for _, high in ends), 1)))


def polynomials(checks: Iterable[Check]) -> list[Polynomial]:
    found: list[Polynomial] = []
    for check in checks:
        if isinstance(check, Require):
            found.append(check.value)
        elif isinstance(check, Extent):
            found += [each for span in (check.span, check.rows) if span for each in (*span.lows, *span.highs)]
    return found


def parameter_limit(values: Iterable[Polynomial]) -> int:
    """The power of two within which parameters must lie, so that none of these overflows."""
    bits = 40
    for value in values:
        while value.magnitude(1 << bits) >= _SAFE_MAGNITUDE:
            if (bits := bits - 1) < 4:
                raise Refusal("its indices could overflow")
    return bits
