"""The subset selectors, applied to the nest model's features."""

from collections.abc import Callable

import numpy as np

from ctcc.learning.cross_validation import Floats
from ctcc.learning.nest_model import COLUMNS, HARDWARE
from ctcc.learning.nest_table import NestTable
from ctcc.learning.subsets import searches
from ctcc.learning.subsets.entropy import EntropyCost
from ctcc.learning.subsets.rough_sets import discretise, equal_frequency_cuts, quick_reduct

_KEPT_SHARE = 0.7
_SAMPLE, _SAMPLE_FOR_ENTROPY = 20_000, 150
_BINS = 5
_GOOD = -0.1  # in log speed below the best
Selector = Callable[[Floats, Floats], list[int]]  # from rows, and how far each is behind its best


def _by_pivots(rows: Floats, _: Floats) -> list[int]:
    return searches.svd_pivots(rows, round(_KEPT_SHARE * rows.shape[1]))


def _by_entropy(rows: Floats, _: Floats) -> list[int]:
    few = rows[:: max(len(rows) // _SAMPLE_FOR_ENTROPY, 1)]
    varying = np.flatnonzero(np.ptp(few, axis=0))
    chosen = searches.forward(EntropyCost(few[:, varying]), round(_KEPT_SHARE * len(varying))).chosen
    return [int(varying[each]) for each in chosen]


def _by_reduct(rows: Floats, behind: Floats) -> list[int]:
    return quick_reduct(discretise(rows, equal_frequency_cuts(rows, _BINS)), behind > _GOOD)


CHOSEN = "SVD pivots and reduct"
SELECTORS: dict[str, Selector] = {
    CHOSEN: lambda rows, behind: [*_by_pivots(rows, behind), *_by_reduct(rows, behind)],
    "SVD pivots": _by_pivots,
    "rough-set reduct": _by_reduct,
    "forward search by entropy": _by_entropy,
    "all that vary": lambda rows, _: list(range(rows.shape[1])),
}


def chosen_columns(table: NestTable, selector: str = CHOSEN) -> list[int]:
    """The hardware's stay wherever they vary: a few local records would not win them a place."""
    step, own = max(len(table.gains) // _SAMPLE, 1), len(COLUMNS) - len(HARDWARE)
    rows, behind = table.rows[::step, :own].astype(float), (table.gains - table.greatest(table.gains))[::step]
    varying = np.flatnonzero(np.ptp(rows, axis=0))
    hardware = own + np.flatnonzero(np.ptp(table.rows[:, own:], axis=0))
    return sorted({*varying[SELECTORS[selector](rows[:, varying], behind)].tolist(), *hardware.tolist()})
