"""Which columns of a table a candidate learns from."""

from functools import lru_cache

import numpy as np

from ctcc.learning.candidates import Subset
from ctcc.learning.model import REAL_GAIN
from ctcc.learning.subsets import selectors
from ctcc.learning.table import Indices, Table

SELECTOR_ROWS = 100  # one for each program: the entropy cost takes every pair of rows

# The kinds of loop that the portfolio's transformations are made for, or harm.
_PATTERNS = (
    "hot_jammable",
    "hot_jammable_sum",
    "hot_affine_unjammed",
    "hot_affine_stream",
    "hot_stencil_neighbours",
)
_BY_FEATURES_ALONE = {
    "sfs": selectors.ForwardSelector,
    "sbs": selectors.BackwardSelector,
    "lr": selectors.PlusLTakeAwayRSelector,
    "svd": selectors.SVDSelector,
}


def columns_of(table: Table, subset: Subset) -> list[int]:
    """The subset's features and the hardware's properties, less those that never vary."""
    if subset not in table.subsets:
        varying = np.flatnonzero(np.ptp(table.rows, axis=0)).tolist()
        chosen = _select(table, subset)
        kept = [each for each in varying if not chosen or each in chosen or each >= len(table.features)]
        table.subsets[subset] = kept or [0]
    return table.subsets[subset]


def _select(table: Table, subset: Subset) -> list[int]:
    """Empty if there is nothing to choose by."""
    rows = np.unique(table.programs, return_index=True)[1][:SELECTOR_ROWS]
    values = table.rows[rows, : len(table.features)]
    if subset == "all" or not np.ptp(values, axis=0).any() or not table.on_offer:
        return []
    if subset == "patterns":
        return [column for column, name in enumerate(table.features) if name in _PATTERNS]
    if subset == "rough-set":
        return selectors.RoughSetSelector().fit(values, _decisions(table)[rows]).selected_
    return _select_by_features(subset, values.tobytes(), len(rows))


@lru_cache(256)
def _select_by_features(subset: Subset, values: bytes, rows: int) -> list[int]:
    """Cached, since gcc and clang are mostly measured on the same programs."""
    return _BY_FEATURES_ALONE[subset]().fit(np.frombuffer(values).reshape(rows, -1)).selected_


def _decisions(table: Table) -> Indices:
    """Each row's best entry. Differences within noise go to the entry that is best overall."""
    gains = table.gains[:, table.on_offer]
    gains[:, np.average(gains, axis=0, weights=table.weights).argmax()] += 2 * REAL_GAIN
    decisions: Indices = gains.argmax(axis=1)
    return decisions
