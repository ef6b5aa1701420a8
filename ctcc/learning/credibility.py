"""How far to believe local and imported timings.

Programs react to the portfolio in recurring ways: like entries give like gains. Absurd or random timings
lie far from the reactions of every shipped program, and honest ones from another machine seldom do.
"""

import math

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import nan_euclidean_distances

Array = NDArray[np.float64]

FEWEST_REFERENCES = 8  # shipped programs; with fewer, everything is believed
FEWEST_TO_JUDGE = 3  # programs of one machine
LEAST_USUAL = 0.04  # the distance that noise alone gives, in log gain
STRANGE = 2.5  # times the usual distance between a shipped program and the one most like it
MAX_OFFSET = math.log(1.5)  # how far a machine may favour an entry, throughout, without being strange
_ROWS_AT_ONCE = 4096


def credit(gains: Array, programs: NDArray[np.str_], machines: NDArray[np.str_]) -> Array:
    """From 0 to 1 for each row of `gains`. A shipped row's machine is empty."""
    shipped, credits = machines == "", np.ones(len(gains))
    if shipped.all() or len(set(programs[shipped])) < FEWEST_REFERENCES:
        return credits
    references = gains[shipped]
    among_shipped = _distances(references, references)
    among_shipped[programs[shipped][:, None] == programs[shipped]] = np.inf
    usual = max(LEAST_USUAL, float(np.median(among_shipped.min(axis=1))))
    typical = _medians(references)
    references = np.vstack([references, np.zeros(gains.shape[1])])  # to gain nothing is never strange

    order = np.argsort(machines, kind="stable")[shipped.sum() :]
    for rows in np.split(order, np.unique(machines[order], return_index=True)[1][1:]):
        distances = _nearest(gains[rows], references)
        _, program, sizes = np.unique(programs[rows], return_inverse=True, return_counts=True)
        judged = len(sizes) >= FEWEST_TO_JUDGE
        if judged:
            offset = (_medians(gains[rows]) - typical).clip(-MAX_OFFSET, MAX_OFFSET)
            distances = np.minimum(distances, _nearest(gains[rows] - offset, references))
        if judged and np.average(distances > STRANGE * usual, weights=1 / sizes[program]) > 0.5:
            credits[rows] = distances <= usual  # honest users may share a kind of machine with a wild one
        else:
            credits[rows] = (STRANGE * usual / np.maximum(distances, STRANGE * usual)) ** 2
    return credits.round(6)


def _medians(gains: Array) -> Array:
    """Of each entry; 0 for one that was never measured."""
    return np.nanmedian(np.where(np.isnan(gains).all(axis=0), 0, gains), axis=0)


def _nearest(gains: Array, references: Array) -> Array:
    parts = np.split(gains, range(_ROWS_AT_ONCE, len(gains), _ROWS_AT_ONCE))
    return np.concatenate([_distances(part, references).min(axis=1) for part in parts])


def _distances(gains: Array, references: Array) -> Array:
    """Root mean square differences, over the entries that both measured."""
    distances: Array = nan_euclidean_distances(gains, references) / math.sqrt(gains.shape[1])
    return np.nan_to_num(distances, nan=np.inf)
