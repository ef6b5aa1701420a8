"""How far a number may be from the baseline's."""

import math
from dataclasses import dataclass

from ctcc.tuning.fields import Field

# Beyond these, a difference is more likely a wrong answer than another rounding.
_MOST_RELATIVE_ROUNDING = 1e-3
LARGEST_RESIDUAL = 1e-6


@dataclass(frozen=True)
class Tolerance:
    """A number is right if it is within either. Integers and text have to be equal."""

    relative: float = 0.0
    absolute: float = 0.0

    def allows(self, first: float, second: float) -> bool:
        return math.isclose(first, second, rel_tol=self.relative, abs_tol=self.absolute)

    def allows_row(self, expected: str, actual: str) -> bool:
        """A short cut for tables of numbers, which can be long. False only means: compare the fields."""
        try:
            return all(
                ours == theirs or ("." in ours and self.allows(float(ours), float(theirs)))
                for ours, theirs in zip(
                    expected.replace(",", " , ").split(), actual.replace(",", " , ").split(), strict=True
                )
            )
        except ValueError:
            return False


def agree(expected: Field, actual: Field, tolerance: Tolerance | None) -> bool:
    if expected.text == actual.text:
        return True
    if tolerance is None or not (expected.number and actual.number):
        return False
    if expected.is_integer and actual.is_integer:
        return False
    if expected.text.removeprefix(expected.number) != actual.text.removeprefix(actual.number):
        return False
    first, second = float(expected.number), float(actual.number)
    return tolerance.allows(first, second) or (math.isnan(first) and math.isnan(second))


def option_that_accepts(differing: list[tuple[Field, Field]]) -> str | None:
    """The tolerance to give, if rounding could have made all of these differences."""
    for option, gap in (("--tolerance", _relative_gap), ("--abs-tolerance", _residual_gap)):
        gaps = [
            gap(float(ours.number), float(theirs.number))
            if agree(ours, theirs, Tolerance(absolute=math.inf))
            else math.inf
            for ours, theirs in differing
        ]
        if gaps and all(each < _MOST_RELATIVE_ROUNDING for each in gaps):
            return f"{option} 1e{math.floor(math.log10(max(*gaps, 1e-300))) + 1}"
    return None


def _relative_gap(first: float, second: float) -> float:
    return abs(first - second) / (max(abs(first), abs(second)) or 1.0)


def _residual_gap(first: float, second: float) -> float:
    return abs(first - second) if max(abs(first), abs(second)) < LARGEST_RESIDUAL else math.inf
