"""How far to believe local and imported timings.

Some entries of the portfolio are so alike that they give nearly the same gain on every shipped program, and
so they do on any honest machine. Random timings set them apart, and absurd ones leave the shipped range.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ctcc.learning.cross_validation import Floats

FEWEST_REFERENCES = 8  # shipped programs; with fewer, everything is believed
FEWEST_TO_JUDGE = 3  # programs of one machine
LEAST_SPREAD = 0.07  # of the difference between two entries' log gains: a quick trial is no more exact
RANGE_MARGIN = math.log(2)
MAX_OFFSET = math.log(1.5)  # how far a machine may favour one entry over another, throughout
# In multiples of a typical shipped example's strangeness.
STRANGE = 2.5
STRANGEST = 10.0


class _Reference:
    """How the shipped gains of each pair of entries differ."""

    def __init__(self, gains: Floats) -> None:
        first, second = np.triu_indices(gains.shape[1], 1)
        known = np.isfinite(gains[:, first] - gains[:, second]).sum(axis=0) >= FEWEST_REFERENCES
        self._first, self._second = first[known], second[known]
        differences = self._differences(gains)
        self._typical = _medians(differences)
        self._spread = np.maximum(LEAST_SPREAD, _medians(np.abs(differences - self._typical)))
        levels = np.nanmean(gains, axis=1)
        self._range = (levels.min() - RANGE_MARGIN, levels.max() + RANGE_MARGIN)
        self._usual = max(
            1.0, float(np.median(np.nan_to_num(self._disagreement(differences - self._typical))))
        )

    def strangeness(self, gains: Floats, allow_offset: bool) -> Floats:
        """For each row of one machine's gains. NaN if it has no pair to judge by."""
        surprises = self._differences(gains) - self._typical
        offset = allow_offset * _medians(surprises).clip(-MAX_OFFSET, MAX_OFFSET)
        disagreement = np.minimum(self._disagreement(surprises), self._disagreement(surprises - offset))
        levels = np.nanmean(gains, axis=1)
        return np.where(levels == levels.clip(*self._range), disagreement / self._usual, STRANGEST)

    def evidence(self, gains: Floats) -> Floats:
        """How much each row can show: at least as much as one pair that is not alike."""
        evidence: Floats = 1 + self._weights(self._differences(gains)).sum(axis=1)
        return evidence

    def _weights(self, differences: Floats) -> Floats:
        """The pairs that are most alike count most."""
        weights: Floats = np.isfinite(differences) / self._spread**2
        return weights

    def _differences(self, gains: Floats) -> Floats:
        return gains[:, self._first] - gains[:, self._second]

    def _disagreement(self, surprises: Floats) -> Floats:
        """In spreads."""
        weights = self._weights(surprises)
        sizes = np.nan_to_num(np.minimum(np.abs(surprises) / self._spread, STRANGEST))
        with np.errstate(invalid="ignore"):
            means: Floats = (weights * sizes).sum(axis=1) / weights.sum(axis=1)
        return means


def judge(gains: Floats, programs: NDArray[np.str_], machines: NDArray[np.str_]) -> tuple[Floats, set[str]]:
    """Each row's strangeness, and the machines with mostly strange rows. A shipped row has no machine."""
    shipped, strangeness, wild = machines == "", np.zeros(len(gains)), set[str]()
    if shipped.all() or len(set(programs[shipped])) < FEWEST_REFERENCES:
        return strangeness, wild
    reference = _Reference(gains[shipped])
    order = np.argsort(machines, kind="stable")[shipped.sum() :]
    for rows in np.split(order, np.unique(machines[order], return_index=True)[1][1:]):
        _, program, sizes = np.unique(programs[rows], return_inverse=True, return_counts=True)
        enough = len(sizes) >= FEWEST_TO_JUDGE
        strangeness[rows] = found = reference.strangeness(gains[rows], allow_offset=enough)
        votes = reference.evidence(gains[rows]) / sizes[program]
        if enough and votes[found > STRANGE].sum() > votes[found <= STRANGE].sum():
            wild.add(str(machines[rows[0]]))
    return strangeness, wild


def credit(strangeness: float, from_wild_machine: bool) -> float:
    """From 0 to 1."""
    if from_wild_machine:
        return float(strangeness <= 1)  # honest users may have the same kind of machine
    return round((STRANGE / strangeness) ** 2, 6) if strangeness > STRANGE else 1.0


def _medians(values: Floats) -> Floats:
    """Of each column; 0 for one with nothing but gaps."""
    return np.nanmedian(np.where(np.isnan(values).all(axis=0), 0, values), axis=0)
