"""The entropy cost of Dash and Liu: low where the chosen columns gather the rows into clusters."""

import math
from collections.abc import Sequence

import numpy as np

from ctcc.learning.cross_validation import Floats
from ctcc.learning.subsets.correlation import unit_range

SEED = 0
_TINY = np.finfo(np.float64).tiny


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
