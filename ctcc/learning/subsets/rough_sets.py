"""Rough-set attribute reduction: the columns that are enough to tell rows with different decisions apart.

`conditions` has one row for each run, and its cells, like `decisions`, are only ever compared for equality.
"""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike, NDArray

Classes = NDArray[np.intp]

DEFAULT_BINS = 3
MISSING_BIN = -1


def equal_frequency_cuts(values: ArrayLike, bins: int = DEFAULT_BINS) -> list[list[float]]:
    """For each column, the cuts that come nearest to equally full bins without parting equal values."""
    return [_cuts(column[~np.isnan(column)], bins) for column in np.asarray(values, dtype=float).T]


def _cuts(column: NDArray[np.float64], bins: int) -> list[float]:
    distinct, counts = np.unique(column, return_counts=True)
    cuts = distinct[:-1] / 2 + distinct[1:] / 2
    if len(distinct) > bins:
        rows_below = np.cumsum(counts)[:-1]
        cuts = cuts[sorted({np.abs(rows_below * bins - len(column) * i).argmin() for i in range(1, bins)})]
    return [float(cut) for cut in cuts]


def discretise(values: ArrayLike, cuts: Sequence[Sequence[float]]) -> Classes:
    """Each value's bin, from 0. NaN gets a bin of its own."""
    table = np.asarray(values, dtype=float)
    binned = np.empty(table.shape, dtype=np.intp)
    for index, column_cuts in zip(range(table.shape[-1]), cuts, strict=True):
        binned[..., index] = np.searchsorted(column_cuts, table[..., index])
    binned[np.isnan(table)] = MISSING_BIN
    return binned


def dependency(conditions: ArrayLike, decisions: ArrayLike, columns: Sequence[int]) -> float:
    """The share of rows whose decision follows from their values in `columns`."""
    attributes, decided = _encode(np.asarray(conditions)[:, list(columns)], decisions)
    return 1 - _undecided(_partitions(attributes, len(decided))[-1], decided) / len(decided)


def quick_reduct(conditions: ArrayLike, decisions: ArrayLike) -> list[int]:
    """Columns that decide as many rows as all of them do, with none to spare, in the order of choice."""
    attributes, decided = _encode(conditions, decisions)
    goal = _undecided(_partitions(attributes, len(decided))[-1], decided)
    chosen = _grow(attributes, decided, goal)
    before = _partitions([attributes[index] for index in chosen], len(decided))
    after = before[0]
    for position in reversed(range(len(chosen))):
        if _undecided(_refine(before[position], after), decided) == goal:
            del chosen[position]
        else:
            after = _refine(after, attributes[chosen[position]])
    return chosen


def core(conditions: ArrayLike, decisions: ArrayLike) -> list[int]:
    """The columns that every reduct has."""
    attributes, decided = _encode(conditions, decisions)
    before = _partitions(attributes, len(decided))
    after = _partitions(attributes[::-1], len(decided))[::-1]
    goal = _undecided(before[-1], decided)
    return [i for i in range(len(attributes)) if _undecided(_refine(before[i], after[i + 1]), decided) > goal]


def _grow(attributes: list[Classes], decided: Classes, goal: int) -> list[int]:
    chosen: list[int] = []
    others = list(range(len(attributes)))
    classes = np.zeros_like(decided)
    # A row that is decided stays so whatever is added, so each step looks at fewer.
    rows = np.flatnonzero(_mixed(classes, decided))
    while len(rows) > goal:
        known, wanted = classes[rows], decided[rows]
        left = [_undecided(_refine(known, attributes[index][rows]), wanted) for index in others]
        chosen.append(others.pop(int(np.argmin(left))))
        classes[rows] = _refine(known, attributes[chosen[-1]][rows])
        rows = rows[_mixed(classes[rows], wanted)]
    return chosen


def _encode(conditions: ArrayLike, decisions: ArrayLike) -> tuple[list[Classes], Classes]:
    return [_classes(column) for column in np.asarray(conditions).T], _classes(decisions)


def _classes(values: ArrayLike) -> Classes:
    return np.unique(np.asarray(values), return_inverse=True)[1]


def _refine(classes: Classes, attribute: Classes) -> Classes:
    return _classes(classes * (attribute.max() + 1) + attribute)


def _partitions(attributes: list[Classes], rows: int) -> list[Classes]:
    """The classes of indiscernible rows under the first 0, 1, 2, ... attributes."""
    return list(accumulate(attributes, _refine, initial=np.zeros(rows, dtype=np.intp)))


def _mixed(classes: Classes, decided: Classes) -> NDArray[np.bool_]:
    """Which rows lie outside the positive region: their class has more than one decision."""
    one_decision = np.empty(classes.max() + 1, dtype=np.intp)
    one_decision[classes] = decided
    mixed = np.zeros(len(one_decision), dtype=bool)
    mixed[classes[one_decision[classes] != decided]] = True
    return mixed[classes]


def _undecided(classes: Classes, decided: Classes) -> int:
    return int(_mixed(classes, decided).sum())
