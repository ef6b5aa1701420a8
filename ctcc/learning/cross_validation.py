"""Folds and scores for every model: how a way of choosing does on programs that it never saw."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

_STANDARD_ERRORS = 1.96  # of a 95% interval

_Table = TypeVar("_Table", bound="GroupedByProgram")


class GroupedByProgram(Protocol):
    @property
    def programs(self) -> NDArray[Any]:
        """Each row's program."""

    def take(self: _Table, chosen: Mask) -> _Table:
        """A table of these rows."""


@dataclass(frozen=True)
class Score:
    speedup: float  # the geometric mean
    worst: float
    slower: float  # the share that lose more than the model's limit


def held_out(table: _Table, folds: int, method: Callable[[_Table, _Table], NDArray[Any]]) -> NDArray[Any]:
    """What `method(seen, unseen)` gives for each row while its whole program is among the unseen."""
    fold = np.unique(table.programs, return_inverse=True)[1] % folds
    results = [method(table.take(fold != each), table.take(fold == each)) for each in np.unique(fold)]
    return np.concatenate(results)[np.argsort(np.argsort(fold, kind="stable"))]


def score(gains: Floats, slowdown: float, weights: Floats | None = None) -> Score:
    """`gains` are log speed-ups, and those below `slowdown` count as slower. The last axis is weighted."""
    mean, slower = (np.average(each, axis=-1, weights=weights).mean() for each in (gains, gains < slowdown))
    return Score(*(round(float(each), 4) for each in (math.exp(mean), math.exp(gains.min()), slower)))


def mean_and_margin(values: Floats, programs: Indices, weights: Floats) -> tuple[float, float]:
    """The margin is half the width of the 95% interval, which treats a program's rows as one draw."""
    mean, count = float(np.average(values, weights=weights)), len(set(programs.tolist()))
    deviations = np.bincount(programs, weights * (values - mean)) / weights.sum()
    error = math.sqrt((deviations**2).sum() * count / (count - 1)) if count > 1 else math.inf
    return mean, _STANDARD_ERRORS * error
