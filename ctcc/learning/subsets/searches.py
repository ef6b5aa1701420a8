"""The four ways to choose a given number of columns. Ties go to the earlier column.

Three minimise the entropy of Dash and Liu, which is low where the columns gather the rows into clusters.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ctcc.learning.cross_validation import Floats
from ctcc.learning.subsets.correlation import correlations, unit_range

SEED = 0
_TINY = np.finfo(np.float64).tiny

# Scores this close, relatively, differ by rounding alone, which is not the same on every machine.
_TIE = 1e-10


def pair_limit(columns: int) -> int:
    """How many pairs of rows fit the memory, and the time of a search that tries columns² / 2 subsets."""
    return max(10_000, min(2_000_000, 20_000_000 // columns, 1_000_000_000 // columns**2))


class EntropyCost:
    """The cost of subsets of one table. Over `pair_limit` it is estimated from one fixed sample of pairs."""

    def __init__(self, values: Floats) -> None:
        rows, self.columns = values.shape
        self.all_pairs = rows * (rows - 1) // 2
        self.pairs = min(self.all_pairs, pair_limit(self.columns))
        if self.pairs == self.all_pairs:
            first, second = np.triu_indices(rows, 1)
        else:
            random = np.random.default_rng(SEED)
            first = random.integers(rows, size=self.pairs)
            second = (first + random.integers(1, rows, size=self.pairs)) % rows
        # A squared distance is a sum over columns, so trying one more or one fewer costs a single pass.
        self._squares = [(column[first] - column[second]) ** 2 for column in unit_range(values).T.copy()]
        self._scratch = np.empty((2, self.pairs))

    def of(self, subset: Sequence[int]) -> float:
        return self._entropy(self._squared_distances(subset))

    def with_each(self, subset: Sequence[int], others: Sequence[int]) -> list[float]:
        squares = self._squared_distances(subset)
        return [self._entropy(squares + self._squares[column]) for column in others]

    def without_each(self, subset: Sequence[int]) -> list[float]:
        squares = self._squared_distances(subset)
        return [self._entropy(squares - self._squares[column]) for column in subset]

    def _squared_distances(self, subset: Sequence[int]) -> Floats:
        total = np.zeros(self.pairs)
        for column in subset:
            total += self._squares[column]
        return total

    def _entropy(self, squares: Floats) -> float:
        """Overwrites `squares`: a search spends all its time here, so nothing is allocated."""
        log_similarity = np.sqrt(squares, out=squares)
        mean_distance = log_similarity.mean()
        if mean_distance == 0:
            return 0.0
        log_similarity *= -math.log(2) / mean_distance
        similarity = np.exp(log_similarity, out=self._scratch[0])
        nats = np.einsum("i,i", similarity, log_similarity)
        rest = np.subtract(1, similarity, out=similarity)
        rest += _TINY  # so that 0 × log 0 is 0
        nats += np.einsum("i,i", rest, np.log(rest, out=self._scratch[1]))
        return float(-nats / math.log(2) * self.all_pairs / self.pairs)


@dataclass
class Walk:
    """A subset that changes by one column at a time."""

    cost: EntropyCost
    chosen: list[int] = field(default_factory=list)
    cost_by_size: dict[int, float] = field(default_factory=dict)

    def grow_to(self, size: int) -> None:
        while len(self.chosen) < size:
            others = sorted(set(range(self.cost.columns)) - set(self.chosen))
            self.chosen.append(self._cheapest(others, self.cost.with_each(self.chosen, others), change=1))

    def shrink_to(self, size: int) -> None:
        while len(self.chosen) > size:
            members = sorted(self.chosen)
            self.chosen.remove(self._cheapest(members, self.cost.without_each(members), change=-1))

    def _cheapest(self, columns: list[int], costs: list[float], change: int) -> int:
        best = _first_lowest(costs)
        self.cost_by_size[len(self.chosen) + change] = costs[best]
        return columns[best]


def forward(cost: EntropyCost, size: int) -> Walk:
    walk = Walk(cost)
    walk.grow_to(size)
    return walk


def backward(cost: EntropyCost, size: int) -> Walk:
    everything = list(range(cost.columns))
    walk = Walk(cost, everything, {cost.columns: cost.of(everything)})
    walk.shrink_to(size)
    return walk


def plus_l_take_away_r(cost: EntropyCost, size: int, plus: int = 2, take_away: int = 1) -> Walk:
    """It ends only if `plus` is more than `take_away`."""
    walk = Walk(cost)
    while len(walk.chosen) < size:
        walk.grow_to(min(len(walk.chosen) + plus, cost.columns))
        if len(walk.chosen) == cost.columns:
            break
        walk.shrink_to(len(walk.chosen) - take_away)
    walk.shrink_to(size)
    return walk


def svd_pivots(values: Floats, size: int) -> list[int]:
    """The pivots of a column-pivoted QR of the leading right singular vectors of the standardised table."""
    # They are the correlation matrix's eigenvectors, which are cheaper, and complete even with few rows.
    remaining = np.linalg.eigh(correlations(values))[1].T[-size:]
    pivots: list[int] = []
    for _ in range(size):  # LAPACK's own pivoting would leave ties to rounding.
        lengths = np.linalg.norm(remaining, axis=0)
        pivots.append(_first_lowest(-lengths))
        direction = remaining[:, pivots[-1]] / lengths[pivots[-1]]
        remaining = remaining - np.outer(direction, direction @ remaining)
    return pivots


def _first_lowest(scores: ArrayLike) -> int:
    scores = np.asarray(scores)
    return int(np.argmax(scores <= scores.min() + _TIE * abs(scores.min())))
