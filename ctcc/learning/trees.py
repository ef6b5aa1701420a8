"""Fitting a forest or boosted trees to all entries' gains and risks, and flattening them for forest.py."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.tree import DecisionTreeRegressor

from ctcc.learning.candidates import Candidate
from ctcc.learning.columns import columns_of
from ctcc.learning.credibility import Array
from ctcc.learning.forest import GAIN_SCALE, MAX_DEPTH, RISK_SCALE
from ctcc.learning.model import SLOWDOWN
from ctcc.learning.table import Table

RISK_WEIGHT = 0.25  # against the log gains, when a split is chosen
TREE_ROWS = 2000  # with more examples, each tree gets a sample of its own


class BoostedTrees:
    """Least-squares gradient boosting with a vector in each leaf.

    scikit-learn's own takes one output, and so would need a set of trees for every entry.
    """

    def __init__(self, stages: int, rate: float, **shape: Any) -> None:
        self.stages, self.rate, self.shape = stages, rate, shape

    def fit(self, rows: Array, targets: Array, sample_weight: Array) -> "BoostedTrees":
        random, single = np.random.RandomState(0), np.ascontiguousarray(rows, dtype=np.float32)
        self.start = np.average(targets, axis=0, weights=sample_weight)
        self.estimators_: list[DecisionTreeRegressor] = []
        residuals = targets - self.start
        for _ in range(self.stages):
            some = np.sort(random.permutation(len(rows))[:TREE_ROWS])
            tree = DecisionTreeRegressor(random_state=random, **self.shape)
            tree.fit(single[some], residuals[some], sample_weight[some], check_input=False)
            residuals -= self.rate * tree.predict(single, check_input=False).reshape(residuals.shape)
            self.estimators_.append(tree)
        return self

    def predict(self, rows: Array) -> Array:
        total: Array = self.start + self.rate * sum(tree.predict(rows) for tree in self.estimators_)
        return total


@dataclass(frozen=True)
class Fitted:
    ensemble: ExtraTreesRegressor | BoostedTrees
    columns: list[int]
    contrast: float

    def gains_and_risks(self, outputs: Array) -> tuple[Array, Array]:
        """Undoes what `fit_trees` made of them."""
        contrasts, risks = np.hsplit(outputs, 2)
        means = contrasts.mean(axis=1, keepdims=True) / (1 - self.contrast)
        return contrasts + self.contrast * means, risks / RISK_WEIGHT


def fit_trees(table: Table, candidate: Candidate) -> Fitted:
    columns, gains = columns_of(table, candidate.subset), table.gains[:, table.places]
    contrasts = gains - candidate.contrast * gains.mean(axis=1, keepdims=True)
    targets = np.hstack([contrasts, RISK_WEIGHT * (gains < SLOWDOWN)])
    shape = {
        "max_depth": MAX_DEPTH,
        "max_leaf_nodes": candidate.leaves,
        "max_features": candidate.feature_share,
        "min_weight_fraction_leaf": min(0.5, candidate.leaf_weight / table.weights.sum()),
    }
    if candidate.method == "boosting":
        ensemble = BoostedTrees(candidate.trees, candidate.rate, **shape)
    else:
        sampling = {"bootstrap": True, "max_samples": TREE_ROWS} if len(gains) > TREE_ROWS else {}
        ensemble = ExtraTreesRegressor(candidate.trees, random_state=0, **shape, **sampling)
    ensemble.fit(table.rows[:, columns], targets, sample_weight=table.weights)
    return Fitted(ensemble, columns, candidate.contrast)


def export_trees(fitted: Fitted) -> dict[str, str]:
    """The evaluator averages its trees, so boosted ones are scaled until their mean is their sum."""
    ensemble = fitted.ensemble
    boosted = isinstance(ensemble, BoostedTrees)
    start, scale = (ensemble.start, ensemble.rate * ensemble.stages) if boosted else (0.0, 1.0)
    flat: dict[str, list[ArrayLike]] = defaultdict(list)
    root = 0
    for tree in (estimator.tree_ for estimator in ensemble.estimators_):
        splits = tree.children_left >= 0
        gains, risks = fitted.gains_and_risks(start + scale * tree.value[:, :, 0])
        flat["roots"].append([root])
        flat["left"].append(splits * (tree.children_left + root))
        flat["right"].append(splits * (tree.children_right + root))
        flat["column"].append(splits * np.take(fitted.columns, splits * tree.feature))
        flat["threshold"].append(splits * np.floor(tree.threshold))  # the same test, for whole numbers
        flat["gain"].append(gains * GAIN_SCALE)
        flat["risk"].append(risks * RISK_SCALE)
        root += tree.node_count
    return {name: packed(np.concatenate(parts)) for name, parts in flat.items()}


def packed(values: Array) -> str:
    """As `forest.numbers` reads them."""
    return np.rint(values).clip(-(2**15), 2**15 - 1).astype("<i2").tobytes().hex()
