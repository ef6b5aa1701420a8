"""Choices that follow from GEMM's measured rates: LU's block, Strassen's cut-off and the GPUs' shares."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ctcc.tuners.gemm.shapes import Shape, square
from ctcc.tuners.gemm.table import Row

_LU_LEAF = 8  # as in c/lu.c
_ALIKE = 1.03  # times that the table cannot tell apart
_STRASSEN_ADDITIONS = 16  # of quadrants, in c/strassen.c's last level


def seconds_for(plans: Sequence[Row], shape: Shape) -> float:
    """At a rate between those of the installed sizes, the nearest counting most."""
    if not shape.volume:
        return 0.0
    weights = [(shape.distance(plan.shape) + 0.01) ** -4 for plan in plans]
    pace = sum(weight / plan.gflops for weight, plan in zip(weights, plans, strict=True)) / sum(weights)
    return 2e-9 * shape.volume * pace


def lu_block(plans: Sequence[Row], n: int, blocks: Sequence[int]) -> int:
    """The smallest block whose products are about the fastest: the rest of LU's work favours small ones."""
    # Nothing is known of updates thinner than any installed product.
    thinnest = min(*(plan.shape.k for plan in plans), 128, n // 4)
    known = [block for block in blocks if thinnest <= block <= n // 2] or blocks[:1]
    seconds = {block: _factoring(plans, n, n, block) for block in known}
    return min(block for block in known if seconds[block] <= _ALIKE * min(seconds.values()))


def _factoring(plans: Sequence[Row], m: int, n: int, block: int) -> float:
    seconds = 0.0
    for first in range(0, n, block):
        width = min(block, n - first)
        right = n - first - width
        if width > _LU_LEAF:
            seconds += _factoring(plans, m - first, width, _half(width))
        seconds += _solving(plans, width, right) + seconds_for(plans, Shape(m - first - width, right, width))
    return seconds


def _solving(plans: Sequence[Row], m: int, n: int) -> float:
    if m <= _LU_LEAF or not n:
        return 0.0
    top = _half(m)
    return _solving(plans, top, n) + seconds_for(plans, Shape(m - top, n, top)) + _solving(plans, m - top, n)


def _half(size: int) -> int:
    return math.ceil(size // 2 / _LU_LEAF) * _LU_LEAF


def strassen_cutoff(plans: Sequence[Row], element_seconds: float, cutoffs: Sequence[int]) -> int:
    """The lowest cut-off above which splitting always pays. `element_seconds` is for one element of a sum."""
    chosen = cutoffs[-1]
    for cutoff in reversed(cutoffs):
        half = 3 * cutoff // 4  # of a size midway to the next cut-off
        split = 7 * seconds_for(plans, square(half)) + _STRASSEN_ADDITIONS * half**2 * element_seconds
        if split >= seconds_for(plans, square(2 * half)):
            break
        chosen = cutoff
    return chosen


class Device(NamedTuple):
    """Seconds for half of the columns and for all, transfers included. All of A is sent for any share."""

    half: float
    whole: float

    @property
    def fixed(self) -> float:
        return min(max(0.0, 2 * self.half - self.whole), 0.99 * self.whole)


def balanced_shares(devices: Sequence[Device]) -> list[float]:
    """Fractions of the columns with which all finish together. One that could not start by then gets none."""
    working = sorted(devices, key=lambda device: device.fixed)
    while True:
        rates = [1 / (device.whole - device.fixed) for device in working]
        end = (1 + sum(device.fixed * rate for device, rate in zip(working, rates, strict=True))) / sum(rates)
        if working[-1].fixed < end:
            return [max(0.0, (end - device.fixed) / (device.whole - device.fixed)) for device in devices]
        working.pop()
