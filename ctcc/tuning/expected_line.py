"""One line of the baseline's output: the fields that may change, and how far a number may be off."""

import math
from dataclasses import dataclass

from ctcc.tuning.banners import is_about_the_build, without_banner
from ctcc.tuning.fields import Field, significant_digits, split_fields

# Beyond these, a difference is more likely a wrong answer than another rounding.
_MOST_RELATIVE_ROUNDING = 1e-3
LARGEST_RESIDUAL = 1e-6
_NEAR_ZERO = 1e-8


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


_ROUNDING = Tolerance(relative=1e-5)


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


class ExpectedLine:
    def __init__(self, text: str, tolerance: Tolerance | None) -> None:
        self.text = text
        self.fields = split_fields(text)
        self.seen_to_vary: set[int] = set()
        self.free: set[int] = set()  # those, and timings that might have
        self._taken_for_timings: set[int] = set()
        self._residuals: set[int] = set()  # seen to vary, but only near zero
        self._tolerance = tolerance
        # If the number of fields varies: how many at the start and at the end are outside that stretch.
        self._ends: tuple[int, int] | None = None

    def matches(self, text: str) -> bool:
        if not self.varies and self._tolerance is None:
            return text == self.text
        aligned = self._align(split_fields(text))
        return aligned is not None and all(self._fits(index, field) for index, field in aligned)

    def matches_but_for_banner(self, text: str) -> bool:
        """With what either says of its build or of today left out."""
        about_the_build = is_about_the_build(self.text) or is_about_the_build(text)
        ours, theirs = (without_banner(each, about_the_build) for each in (self.text, text))
        rest = ExpectedLine(ours, self._tolerance)
        # The fields that are left, found again from the right, where a banner's timing is.
        place = len(self.fields)
        for index in reversed(range(len(rest.fields) if self.free else 0)):
            found = (i for i in reversed(range(place)) if self.fields[i].text == rest.fields[index].text)
            if (place := next(found, -1)) in self.free:
                rest.free.add(index)
            if place in self._residuals:
                rest._residuals.add(index)
        return rest.matches(theirs)

    def differing(self, text: str) -> list[tuple[Field, Field]]:
        aligned = self._align(split_fields(text)) or []
        return [(self.fields[index], field) for index, field in aligned if not self._fits(index, field)]

    def widen(self, text: str) -> None:
        """Free whatever differs in this other run of the baseline."""
        actual = split_fields(text)
        if len(actual) == len(self.fields) and not self._ends:
            changed = {index for index, field in enumerate(actual) if not self._fits(index, field)}
            small = {
                i for i in changed - self.free if _is_near_zero(self.fields[i]) and _is_near_zero(actual[i])
            }
            self._saw_vary(changed)
            self._residuals |= small
            return
        count, shorter = len(self.fields), min(len(self.fields), len(actual))
        head = next((i for i in range(shorter) if not self._fits(i, actual[i])), shorter)
        tail = next((i for i in range(shorter) if not self._fits(count - 1 - i, actual[-1 - i])), shorter)
        overlap = max(0, head + tail - shorter)  # a repeated field, as in a progress bar
        old_head, old_tail = self._ends or (count, count)
        self._ends = head, tail = min(head - overlap, old_head), min(tail - overlap, old_tail)
        self._saw_vary(set(range(head, count - tail)))

    def free_timing(self, index: int) -> None:
        self.free.add(index)
        self._taken_for_timings.add(index)
        self._residuals.discard(index)

    def rounds_differently(self, text: str) -> bool:
        """Whether a result differs in its last digits only, as a sum in another order does."""
        return any(
            ours.kind == "number"
            and not ours.looks_timed
            and significant_digits(ours.number) >= 6
            and not 1.5e9 < float(ours.number) < 2.5e9  # a Unix time
            and not agree(ours, theirs, self._tolerance)
            and agree(ours, theirs, _ROUNDING)
            for ours, theirs in zip(self.fields, split_fields(text), strict=False)
        )

    @property
    def varies(self) -> bool:
        return bool(self.free or self._ends)

    @property
    def free_fields(self) -> list[Field]:
        return [field for index, field in enumerate(self.fields) if index in self.free]

    @property
    def timings(self) -> set[int]:
        return self._taken_for_timings | {index for index in self.free if self.fields[index].looks_timed}

    @property
    def has_a_free_residual(self) -> bool:
        return bool(self._residuals)

    @property
    def keeps_a_result(self) -> bool:
        kept = (field for index, field in enumerate(self.fields) if index not in self.free)
        return bool(self._residuals) or any(field.is_result for field in kept)

    def _saw_vary(self, indices: set[int]) -> None:
        self.seen_to_vary |= indices
        self.free |= indices
        self._residuals -= indices

    def _fits(self, index: int, actual: Field) -> bool:
        if index in self._residuals:
            return bool(actual.number) and abs(float(actual.number)) < LARGEST_RESIDUAL
        return index in self.free or agree(self.fields[index], actual, self._tolerance)

    def _align(self, actual: list[Field]) -> list[tuple[int, Field]] | None:
        """Each field with the index of ours that it answers to; None if they cannot be lined up."""
        if not self._ends:
            return list(enumerate(actual)) if len(actual) == len(self.fields) else None
        head, tail = self._ends
        if len(actual) < head + tail:
            return None
        return [*enumerate(actual[:head]), *enumerate(actual[len(actual) - tail :], len(self.fields) - tail)]


def _is_near_zero(field: Field) -> bool:
    return field.kind == "number" and not field.looks_timed and abs(float(field.number)) < _NEAR_ZERO
