"""The four ways to choose a given number of columns. Ties go to the earlier column."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ctcc.learning.cross_validation import Floats
from ctcc.learning.subsets.correlation import correlations
from ctcc.learning.subsets.entropy import EntropyCost

# Scores this close, relatively, differ by rounding alone, which is not the same on every machine.
_TIE = 1e-10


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
    if not plus > take_away >= 0:
        raise ValueError(f"A round must add more columns than it takes away, not {plus} and {take_away}.")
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
