"""Fitting a forest to every entry's gain and risk at once, and flattening it for forest.py."""

from collections import defaultdict

import numpy as np
from numpy.typing import ArrayLike
from sklearn.ensemble import ExtraTreesRegressor

from ctcc.learning.cross_validation import Floats
from ctcc.learning.forest import GAIN_SCALE, RISK_SCALE
from ctcc.learning.model import SLOWDOWN

# A hundred noisy programs bear only a few splits.
TREES, LEAVES = 32, 4
LEAF_WEIGHT = 3.0  # the least, in shipped programs
# The share of a program's mean gain that splits ignore: a choice turns on how the entries differ.
CONTRAST = 0.9
RISK_WEIGHT = 0.25  # against the log gains, when a split is chosen
TREE_ROWS = 2000  # with more examples, each tree gets a sample of its own


def fit_trees(rows: Floats, gains: Floats, weights: Floats) -> ExtraTreesRegressor:
    sampling = {"bootstrap": True, "max_samples": TREE_ROWS} if len(gains) > TREE_ROWS else {}
    least = min(0.5, LEAF_WEIGHT / weights.sum())
    forest = ExtraTreesRegressor(
        TREES, max_leaf_nodes=LEAVES, min_weight_fraction_leaf=least, random_state=0, **sampling
    )
    contrasts = gains - CONTRAST * gains.mean(axis=1, keepdims=True)
    return forest.fit(rows, np.hstack([contrasts, RISK_WEIGHT * (gains < SLOWDOWN)]), sample_weight=weights)


def gains_and_risks(outputs: Floats) -> tuple[Floats, Floats]:
    """Undoes what `fit_trees` made of them."""
    contrasts, risks = np.hsplit(outputs, 2)
    means = contrasts.mean(axis=1, keepdims=True) / (1 - CONTRAST)
    return contrasts + CONTRAST * means, risks / RISK_WEIGHT


def export_trees(forest: ExtraTreesRegressor, columns: list[int]) -> dict[str, str]:
    """`columns` are the places, in a whole row, of those that it was fitted to."""
    flat: dict[str, list[ArrayLike]] = defaultdict(list)
    root = 0
    for tree in (estimator.tree_ for estimator in forest.estimators_):
        splits = tree.children_left >= 0
        gains, risks = gains_and_risks(tree.value[:, :, 0])
        flat["roots"].append([root])
        flat["left"].append(splits * (tree.children_left + root))
        flat["right"].append(splits * (tree.children_right + root))
        flat["column"].append(splits * np.take(columns, splits * tree.feature))
        flat["threshold"].append(splits * np.floor(tree.threshold))  # the same test, for whole numbers
        flat["gain"].append(gains * GAIN_SCALE)
        flat["risk"].append(risks * RISK_SCALE)
        root += tree.node_count
    return {name: packed(np.concatenate(parts)) for name, parts in flat.items()}


def packed(values: Floats) -> str:
    """As `forest.numbers` reads them."""
    return np.rint(values).clip(-(2**15), 2**15 - 1).astype("<i2").tobytes().hex()
