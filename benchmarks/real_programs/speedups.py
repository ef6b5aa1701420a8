"""Speed-ups from paired runs, with 95% intervals."""

import random
from collections.abc import Sequence
from statistics import geometric_mean, median, quantiles
from typing import NamedTuple

from ctcc.tuning.pairing import median_interval

_RESAMPLES = 2000


class Speedup(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f}–{self.high:.3f})"


def paired_ratios(before: Sequence[float], after: Sequence[float]) -> list[float]:
    return [one / other for one, other in zip(before, after, strict=True)]


def speedup_of(ratios: Sequence[float]) -> Speedup:
    return Speedup(median(ratios), *(median_interval(ratios) or (min(ratios), max(ratios))))


def overall(series: Sequence[Sequence[float]]) -> Speedup:
    """The geometric mean of the medians. Its interval comes from resampling each program's rounds."""
    rng = random.Random(0)
    means = [
        geometric_mean(median(rng.choices(each, k=len(each))) for each in series) for _ in range(_RESAMPLES)
    ]
    low, *_, high = quantiles(means, n=40)
    return Speedup(geometric_mean(map(median, series)), low, high)
