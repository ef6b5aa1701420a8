"""Builds of a kernel timed in interleaved rounds, and the speed of one over another."""

import math
import random
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean, median, quantiles

from ctcc.searching.machine_code import fingerprint_and_size
from ctcc.tuning.measure import compare_launches
from ctcc.tuning.pairing import FEWEST_FOR_95, median_interval
from ctcc.tuning.processes import Launch
from ctcc.tuning.subject import Rules

_RESAMPLES = 1000

Times = dict[str, list[float]]  # Each build's seconds, round by round.
Speed = tuple[float, ...]  # A figure and, with enough rounds, the ends of its 95% interval.


def measure(
    programs: dict[str, Path],
    rounds: int,
    arguments: tuple[str, ...] = (),
    variables: Mapping[str, str] | None = None,
    rules: Rules | None = None,
) -> Times:
    """Builds with the same code share their runs, and "control" is a copy of "now" that does not.

    CtccError if one fails or, unless `rules` has a check, if its output differs from the first build's.
    """
    codes = {side: fingerprint_and_size(path)[0] for side, path in programs.items()} | {"control": "control"}
    distinct = {codes[side]: (side, path) for side, path in (programs | {"control": programs["now"]}).items()}
    width = max(len(side) for side in codes)
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch:
        # Names of one length leave the stack at one alignment.
        copies = [shutil.copy(path, f"{scratch}/{side:_<{width}}") for side, path in distinct.values()]
        launches = [Launch((str(copy), *arguments), scratch, variables) for copy in copies]
        comparisons = compare_launches(launches, rounds, rules)
    times = dict(zip(distinct, comparisons, strict=True))
    return {side: [seconds for (seconds,) in times[code].timings.costs] for side, code in codes.items()}


def gains_of(times: Times, build: str, reference: str) -> list[float]:
    """The logarithm of the speed-up in each round."""
    return [math.log(theirs / ours) for ours, theirs in zip(times[build], times[reference], strict=True)]


def median_speed(gains: list[float]) -> Speed:
    return tuple(map(math.exp, (median(gains), *(median_interval(gains) or ()))))


def mean_speed(kernels: list[list[float]]) -> Speed:
    """The interval is that of the timing: rounds are resampled, and kernels are not."""
    mean = fmean(map(median, kernels))
    if min(map(len, kernels)) < FEWEST_FOR_95:
        return (math.exp(mean),)
    rng = random.Random(0)
    draws = [fmean(median(rng.choices(each, k=len(each))) for each in kernels) for _ in range(_RESAMPLES)]
    low, *_, high = quantiles(draws, n=40)
    return tuple(map(math.exp, (mean, low, high)))
