"""Chooses the nest model's features, fits its three sets of boosted trees, and flattens them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from ctcc.learning.additive_trees import VALUE_SCALE
from ctcc.learning.cross_validation import Floats
from ctcc.learning.nest_model import COLUMNS, COUNTED, COUNTED_WEIGHT, FORMAT, HARDWARE, VERSION
from ctcc.learning.nest_table import LOCAL_WEIGHT, NestTable
from ctcc.learning.subsets import searches
from ctcc.learning.subsets.rough_sets import discretise, equal_frequency_cuts, quick_reduct
from ctcc.learning.subsets.searches import EntropyCost
from ctcc.learning.trees import packed
from ctcc.loops.description import FEATURE_VERSION

_KEPT_SHARE = 0.7
_SAMPLE, _SAMPLE_FOR_ENTROPY = 20_000, 150
_BINS = 5
_GOOD = -0.1  # in log speed below the best
Selector = Callable[[Floats, Floats], list[int]]  # from rows, and how far each is behind its best

_COMMON = {
    "early_stopping": False,
    "random_state": 0,
    "max_features": 0.25,
    "max_bins": 63,
    "l2_regularization": 1.0,
}
_RANK = {"max_iter": 200, "learning_rate": 0.1, "max_leaf_nodes": 40, "min_samples_leaf": 60}
_GAIN = {"max_iter": 160, "learning_rate": 0.1, "max_leaf_nodes": 24, "min_samples_leaf": 60}
_RISK = {"max_iter": 240, "learning_rate": 0.08, "max_leaf_nodes": 28, "min_samples_leaf": 80}
# In log speed below a group's best: it matters little how slow a bad schedule is, and none is ever chosen.
_WORST, _NEAR_BEST = -0.7, -0.6
# Losses alone are too few to learn from, and what hardly gains here may lose elsewhere.
_HARDLY_A_GAIN = 0.03
_MOST_GAIN = 3.5  # beyond it, the compiler has found a formula for the loop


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


@dataclass(frozen=True)
class Fitted:
    columns: list[int]
    rank: HistGradientBoostingRegressor
    gain: HistGradientBoostingRegressor
    risk: HistGradientBoostingClassifier

    def predict(self, table: NestTable) -> tuple[Floats, Floats, Floats]:
        """Ranks, log gains and the log odds of hardly gaining."""
        rows = table.rows[:, self.columns]
        return (
            ranks_by(self.rank, self.columns, table),
            self.gain.predict(rows),
            self.risk.decision_function(rows),
        )


def fit_rank(table: NestTable, columns: list[int]) -> HistGradientBoostingRegressor:
    """Only differences within a group matter, so each group's mean is taken out."""
    weights = _weights(table)
    behind = np.maximum(table.gains - table.greatest(table.gains), _WORST) - _counted(table)
    means = np.add.reduceat(behind * weights, table.starts) / np.add.reduceat(weights, table.starts)
    trees = HistGradientBoostingRegressor(**_COMMON, **_RANK)
    return trees.fit(table.rows[:, columns], behind - table.for_rows(means), weights)


def ranks_by(trees: HistGradientBoostingRegressor, columns: list[int], table: NestTable) -> Floats:
    return np.asarray(trees.predict(table.rows[:, columns]) + _counted(table))


def fit(table: NestTable, columns: list[int]) -> Fitted:
    rank = fit_rank(table, columns)
    ranks = ranks_by(rank, columns, table)
    near = table.take(ranks - table.greatest(ranks) > _NEAR_BEST)
    rows, weights = near.rows[:, columns], _weights(near)
    gain = HistGradientBoostingRegressor(**_COMMON, **_GAIN).fit(
        rows, near.gains.clip(-1, _MOST_GAIN), weights
    )
    risk = HistGradientBoostingClassifier(**_COMMON, **_RISK).fit(rows, near.gains < _HARDLY_A_GAIN, weights)
    return Fitted(columns, rank, gain, risk)


def _counted(table: NestTable) -> Floats:
    return np.asarray(COUNTED_WEIGHT * table.rows[:, COUNTED], dtype=float)


def train(table: NestTable) -> dict[str, Any]:
    """Portable builds are predicted for the kind of machine with the most records, a local one first."""
    fitted = fit(table, chosen_columns(table))
    own = table.take(table.is_local) if table.is_local.any() else table
    machines, counts = np.unique(own.rows[:, -len(HARDWARE) :], axis=0, return_counts=True)
    sizes = table.is_local[table.starts]
    return {
        "format": FORMAT,
        "version": VERSION,
        "feature_version": FEATURE_VERSION,
        "trained_on": {
            "nests": len(set(table.nests)),
            "programs": len(set(table.programs)),
            "schedules": int(table.is_first.sum()),
            "timings": len(table.gains),
            "local_records": int(sizes.sum()),
            "machines": len(np.unique(table.rows[table.starts, -len(HARDWARE) :], axis=0)),
        },
        "features": [COLUMNS[each] for each in fitted.columns],
        "hardware": machines[counts.argmax()].tolist(),
        **{name: export(getattr(fitted, name), fitted.columns) for name in ("rank", "gain", "risk")},
    }


def export(
    trees: HistGradientBoostingRegressor | HistGradientBoostingClassifier, columns: list[int]
) -> dict[str, Any]:
    """scikit-learn has no public view of these trees. A test compares the predictions."""
    flat: dict[str, list[float]] = {"roots": [], "skip": [], "column": [], "number": []}

    def add(nodes: Any, node: Any) -> None:
        place = len(flat["skip"])
        flat["skip"].append(0)
        flat["column"].append(0 if node["is_leaf"] else columns[node["feature_idx"]])
        flat["number"].append(node["value"] * VALUE_SCALE if node["is_leaf"] else node["num_threshold"] // 1)
        if not node["is_leaf"]:
            add(nodes, nodes[node["left"]])
            flat["skip"][place] = len(flat["skip"]) - place
            add(nodes, nodes[node["right"]])

    for (tree,) in trees._predictors:
        flat["roots"].append(len(flat["skip"]))
        add(tree.nodes, tree.nodes[0])
    base = round(trees._baseline_prediction.item() * VALUE_SCALE)
    return {"base": base, **{name: packed(np.array(values)) for name, values in flat.items()}}


def _weights(table: NestTable) -> Floats:
    """A nest with many schedules counts for more than one with few, but not in proportion."""
    counts = table.for_rows(np.diff(table.starts, append=len(table.groups)))
    weights = np.where(table.is_local, LOCAL_WEIGHT, 1) / np.sqrt(counts)
    return np.asarray(weights / weights.mean())
