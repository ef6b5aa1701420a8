"""From what a few schedules gain at each size, predicted or measured, to those that go into the code."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from math import log
from typing import Protocol

from msgspec import Struct

from ctcc.loops.problem import Problem
from ctcc.loops.sizes import LARGE, OWN
from ctcc.loops.space import Candidate

LEAST_GAIN = 1.1
# In log gain at each size: a further version must earn its longer code and compile.
_PRICE_OF_A_VERSION = 0.03
_HEAD_START, _LARGE_BYTES = 0.25, 8 << 20


class Forecast(Struct, frozen=True):
    """By size: the log of its speed over the user's loop, or None where a loss is too likely."""

    candidate: Candidate
    gains: tuple[float | None, ...]
    head_start: float = 0  # at the last size

    def worth(self, size: int) -> float:
        return (self.gains[size] or 0) + self.head_start * (size == len(self.gains) - 1)


class Adviser(Protocol):
    def forecasts(self, problem: Problem) -> tuple[list[Forecast], bool]:
        """Of the schedules that are worth a thought, and whether they were measured."""


class Versions(Struct, frozen=True):
    """For the sizes in a range. `wide` takes over on a CPU with AVX-512."""

    sizes: range
    usual: Forecast
    wide: Forecast | None

    @property
    def forecasts(self) -> list[Forecast]:
        return [self.usual, *filter(None, [self.wide])]

    def gain(self, size: int) -> float:
        return max(each.gains[size] or 0 for each in self.forecasts)


# One, or another for larger sizes too. The user's loop runs at the sizes that neither has.
Choice = tuple[Versions, ...]


def choose(forecasts: list[Forecast], can_part: list[bool], least_gain: float = LEAST_GAIN) -> Choice:
    """`can_part` says, for each size but the last, whether a test at run time can tell it from the next."""
    cuts = [0, *(place + 1 for place, is_possible in enumerate(can_part) if is_possible), len(can_part) + 1]
    ranges = [range(start, stop) for start, stop in product(cuts, cuts) if start < stop]
    # A copy needs a buffer that may not be had, so it is never the only version.
    unpacked = [each for each in forecasts if not each.candidate.blocking.packs]
    firsts = [best for sizes in ranges for best in _best(unpacked, sizes)]
    options: list[Choice] = [(each,) for each in firsts]
    for first, sizes in product(firsts, ranges):
        # The compiler's vectoriser is on for a whole nest, or off.
        alike = [
            x for x in forecasts if x.candidate.needs_vectoriser == first.usual.candidate.needs_vectoriser
        ]
        if sizes.start == first.sizes.stop or (sizes == first.sizes and len(cuts) == 2):
            options += [(first, second) for second in _best(alike, sizes)]

    def gains_enough(choice: Choice) -> bool:
        """A gain at the small size alone is a few nanoseconds, and mostly the timing loop's own."""
        return any(gain >= log(least_gain) for size, gain in gains_of(choice).items() if size or not can_part)

    return max(filter(gains_enough, options), key=_worth, default=())


def head_start(problem: Problem, candidate: Candidate) -> float:
    """The large size stands for all larger ones too, where a copy or a tile of time gains more and more."""
    size = problem.sizes[-1]
    is_open = size.name == LARGE or (size.name == OWN and size.footprint > _LARGE_BYTES)
    return _HEAD_START * (is_open and (candidate.blocking.packs or bool(candidate.blocking.skewed)))


def gains_of(choice: Choice) -> dict[int, float]:
    """By size, on a CPU that can run every version."""
    return {size: each.gain(size) for each in choice for size in each.sizes}


def _worth(choice: Choice) -> float:
    """A CPU with AVX-512 counts as much as one without."""
    gains = {
        size: (max(x.worth(size) for x in each.forecasts) + each.usual.worth(size)) / 2
        for each in choice
        for size in each.sizes
    }
    versions = len({x.candidate for each in choice for x in each.forecasts})
    return sum(gains.values()) - _PRICE_OF_A_VERSION * (versions - 1) - 1e-6 * len(choice)


def _best(forecasts: list[Forecast], sizes: range) -> Iterator[Versions]:
    def total(each: Forecast) -> float:
        return sum(map(each.worth, sizes))

    safe = [each for each in forecasts if all(each.gains[size] is not None for size in sizes)]
    if usual := max((each for each in safe if not each.candidate.is_wide), key=total, default=None):
        yield Versions(sizes, usual, None)
        best = max(safe, key=total)
        if best is not usual and not usual.candidate.needs_vectoriser:
            yield Versions(sizes, usual, best)
