"""The questions that isl answers. A constraint is a polynomial that is at least 0.

A product of parameters is one unknown to isl, which can only add solutions.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from ctcc.loops.ir import Refusal
from ctcc.loops.polynomial import Monomial, Polynomial
from ctcc.loops.walk import Path

Constraints = Sequence[Polynomial]
# Of isl, for one question. A count and not a time, so that every machine builds alike.
MOST_OPERATIONS = 1_000_000


@contextmanager
def _within_budget() -> Iterator[None]:
    import islpy  # Most nests never need it.

    islpy.DEFAULT_CONTEXT.set_max_operations(MOST_OPERATIONS)
    islpy.DEFAULT_CONTEXT.reset_operations()
    try:
        yield
    except islpy.Error as error:
        raise Refusal("its limits and indices take too long to analyse") from error


def domain(path: Path) -> list[Polynomial]:
    """Its iterations, and for a loop with a longer step those between."""
    return [
        side
        for loop in path
        for side in (-loop.start + loop.counter, loop.stop - loop.counter - loop.step, *loop.known)
    ]


def equal(left: Polynomial, right: Polynomial) -> list[Polynomial]:
    return [left - right, right - left]


def is_rectangular(path: Path) -> bool:
    return not any(outer.counter in inner.limit_names for outer in path for inner in path)


def is_possible(always: Constraints, cases: Iterable[Constraints]) -> bool:
    """Whether some integers satisfy `always` and one of the cases."""
    cases = [case for case in cases if not any(map(_is_false, case))]
    if not cases or any(map(_is_false, always)):
        return False
    names: dict[Monomial, str] = {}
    text = f"{_formula(always, names)} and ({' or '.join(_formula(case, names) for case in cases)})"
    return not _is_empty(f"{{ [{', '.join(names.values())}] : {text} }}")


def when_reached(path: Path) -> Constraints:
    """The conditions on the parameters under which the innermost loop's body runs."""
    if is_rectangular(path):
        return [loop.stop - loop.start - 1 for loop in path]
    with _within_budget():
        points, monomials = _points(path, Polynomial.of(0))
        pieces = points.params().compute_divs().coalesce().get_basic_sets()
    if len(pieces) != 1 or _has_divisions(pieces[0]):
        raise Refusal(f"it is not known when {path[-1].origin} runs")
    found = []
    for constraint in pieces[0].get_constraints():
        value = _polynomial(constraint.get_aff(), monomials, path)
        found += [value, -value] if constraint.is_equality() else [value]
    return found


def greatest(value: Polynomial, path: Path) -> Polynomial:
    """One that an iteration attains, if any runs."""
    with _within_budget():
        points, monomials = _points(path, value)
        pieces = points.dim_max(0).coalesce().get_pieces()
    if len(pieces) != 1:
        raise Refusal(f"the rows that {path[-1].origin} uses have no simple limit")
    return _polynomial(pieces[0][1], monomials, path)


def _points(path: Path, value: Polynomial) -> tuple[Any, dict[str, Monomial]]:
    """The iterations, each after its value."""
    import islpy

    names: dict[Monomial, str] = {
        (name,): f"x{index}" for index, name in enumerate(["ctcc_value", *(each.counter for each in path)])
    }
    count = len(names)
    text = _formula([*domain(path), *equal(value, Polynomial.of("ctcc_value"))], names)
    unknowns = list(names.values())
    points = islpy.Set(f"[{', '.join(unknowns[count:])}] -> {{ [{', '.join(unknowns[:count])}] : {text} }}")
    return points, {name: monomial for monomial, name in names.items()}


def _polynomial(affine: Any, monomials: dict[str, Monomial], path: Path) -> Polynomial:
    import islpy

    if _has_divisions(affine) or not affine.get_denominator_val().is_one():
        raise Refusal(f"the limits of {path[-1].origin} are not simple")
    kind = islpy.dim_type.param
    terms = {
        monomials[affine.get_dim_name(kind, index)]: affine.get_coefficient_val(kind, index).to_python()
        for index in range(affine.dim(kind))
    }
    return Polynomial({**terms, (): affine.get_constant_val().to_python()})


def _has_divisions(piece: Any) -> bool:
    import islpy

    return bool(piece.dim(islpy.dim_type.div))


def _is_false(constraint: Polynomial) -> bool:
    return not constraint.names and constraint.constant < 0


def _formula(constraints: Constraints, names: dict[Monomial, str]) -> str:
    def term(monomial: Monomial, factor: int) -> str:
        return f"{factor:+} * {names.setdefault(monomial, f'x{len(names)}')}" if monomial else f"{factor:+}"

    sums = (" ".join(term(*each) for each in value.terms.items()) for value in constraints if value.names)
    return f"({' and '.join(f'0 {each} >= 0' for each in sums) or 'true'})"


@cache
def _is_empty(text: str) -> bool:
    import islpy

    with _within_budget():
        return bool(islpy.Set(text).is_empty())
