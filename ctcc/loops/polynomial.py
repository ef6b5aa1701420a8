"""Integer polynomials in loop counters and parameters: what bounds and addresses are made of."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from functools import cache

Monomial = tuple[str, ...]  # sorted; empty for the constant term
_MADE: dict[tuple[tuple[Monomial, int], ...], Polynomial] = {}


class Polynomial:
    """Equal ones are one object, so they compare and hash at once, and their arithmetic is done only once."""

    __slots__ = ("names", "terms")
    terms: dict[Monomial, int]
    names: frozenset[str]

    def __new__(cls, terms: Mapping[Monomial, int]) -> Polynomial:
        key = tuple(sorted([term for term in terms.items() if term[1]]))
        if key in _MADE:
            return _MADE[key]
        made = super().__new__(cls)
        made.terms = dict(key)
        made.names = frozenset().union(*made.terms)
        return _MADE.setdefault(key, made)

    @staticmethod
    def of(value: Polynomial | str | int) -> Polynomial:
        return value if isinstance(value, Polynomial) else _of_term(value)

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: Polynomial | str | int) -> Polynomial:
        return _sum(self, other, 1)

    def __neg__(self) -> Polynomial:
        return _product(self, -1)

    def __sub__(self, other: Polynomial | str | int) -> Polynomial:
        return _sum(self, other, -1)

    def __mul__(self, other: Polynomial | str | int) -> Polynomial:
        return _product(self, other)

    def __repr__(self) -> str:
        return self.text()

    def text(self, spelling: str = "{}") -> str:
        """As C and isl both read it. `spelling` formats each name."""
        ordered = sorted(
            self.terms.items(), key=lambda term: (not term[0], term[1] < 0, -len(term[0]), term[0])
        )
        text = ""
        for monomial, factor in ordered:
            factors = [str(abs(factor))] * (abs(factor) != 1 or not monomial) + [
                *map(spelling.format, monomial)
            ]
            text += (" - " if factor < 0 else " + ") + " * ".join(factors)
        return "-" + text[3:] if text.startswith(" -") else text[3:] or "0"

    @property
    def constant(self) -> int:
        return self.terms.get((), 0)

    @property
    def degree(self) -> int:
        return max(map(len, self.terms), default=0)

    @property
    def leading(self) -> tuple[Monomial, int]:
        """A term of the highest degree."""
        return max(self.terms.items(), key=lambda term: (len(term[0]), term[0]), default=((), 0))

    def at(self, values: Mapping[str, float]) -> float:
        """Any other name is 0."""
        total: float = 0
        for monomial, factor in self.terms.items():
            term: float = factor
            for name in monomial:
                term *= values.get(name, 0)
            total += term
        return total

    def coefficient(self, name: str) -> Polynomial:
        """Of a name that occurs at most once in each term."""
        return _coefficient(self, name)

    def is_affine_in(self, counters: Collection[str]) -> bool:
        return all(sum(name in counters for name in monomial) <= 1 for monomial in self.terms)

    def substituted(self, name: str, value: Polynomial) -> Polynomial:
        """For a name that occurs at most once in each term."""
        return self + _coefficient(self, name) * (value - name) if name in self.names else self

    def divided(self, divisor: int) -> Polynomial | None:
        """None if it leaves a remainder."""
        if any(factor % divisor for factor in self.terms.values()):
            return None
        return Polynomial({monomial: factor // divisor for monomial, factor in self.terms.items()})

    def magnitude(self, limit: int) -> int:
        """The most that its absolute value can be, if no name's exceeds `limit`."""
        return sum(abs(factor) * limit ** len(monomial) for monomial, factor in self.terms.items())


ZERO = Polynomial({})


def without(monomial: Monomial, factors: Monomial) -> Monomial:
    """Raises ValueError if `factors` do not divide it."""
    rest = list(monomial)
    for name in factors:
        rest.remove(name)
    return tuple(rest)


def extremes(values: Iterable[Polynomial], sign: int) -> list[Polynomial]:
    """Those that could be the least (`sign` -1) or the greatest (1), whatever the names stand for."""
    best: dict[Polynomial, Polynomial] = {}
    for value in values:
        known = best.setdefault(variable := value - value.constant, value)
        if sign * value.constant > sign * known.constant:
            best[variable] = value
    return list(best.values())


@cache
def _of_term(value: str | int) -> Polynomial:
    return Polynomial({(value,): 1} if isinstance(value, str) else {(): int(value)})


@cache
def _sum(one: Polynomial, other: Polynomial | str | int, sign: int) -> Polynomial:
    signed = ((monomial, sign * factor) for monomial, factor in Polynomial.of(other).terms.items())
    return _collected([*one.terms.items(), *signed])


@cache
def _product(one: Polynomial, other: Polynomial | str | int) -> Polynomial:
    return _collected(
        (tuple(sorted(left + right)), first * second)
        for right, second in Polynomial.of(other).terms.items()
        for left, first in one.terms.items()
    )


@cache
def _coefficient(value: Polynomial, name: str) -> Polynomial:
    terms = value.terms.items()
    return Polynomial({without(monomial, (name,)): factor for monomial, factor in terms if name in monomial})


def _collected(terms: Iterable[tuple[Monomial, int]]) -> Polynomial:
    sums: dict[Monomial, int] = {}
    for monomial, factor in terms:
        sums[monomial] = sums.get(monomial, 0) + factor
    return Polynomial(sums)
