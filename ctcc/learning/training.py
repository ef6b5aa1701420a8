"""Fitting extra trees for each compiler family, and exporting them as the data that model.py reads."""

from collections import defaultdict
from statistics import median
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from ctcc.learning.examples import LOSS, Example, TrainingData
from ctcc.learning.forest import GAIN_SCALE, RISK_SCALE
from ctcc.learning.model import MODEL_VERSION, SLOWDOWN
from ctcc.learning.table import Array, Table, tabulate
from ctcc.program.source import FEATURE_VERSION
from ctcc.toolchains.portfolio import PORTFOLIO

# Few small trees: there are only dozens of programs, and every cold compile loads the result.
TREES = 20
DEPTH = 5
LEAVES = 8
LEAF_WEIGHT = 2.5  # in shipped programs
RISK_WEIGHT = 0.25  # against the log gains, when a split is chosen
HALF_TRUST = 10  # with this many programs, a prediction is halfway between the trees and the mean
RANGE_MARGIN = 0.25  # of a feature's range in training
REMEMBERED = 16


def train(data: TrainingData) -> dict[str, Any]:
    """The model as plain data. The same examples give the same model."""
    return {
        "format": "ctcc-model",
        "version": MODEL_VERSION,
        "feature_version": FEATURE_VERSION,
        "trained_on": data.counts,
        "families": {
            family: _train_family(family, examples) for family, examples in data.by_family().items()
        },
    }


def fit_trees(table: Table) -> ExtraTreesRegressor:
    """The outputs are each entry's log gain, then whether it was a slowdown."""
    targets = np.hstack([table.gains, RISK_WEIGHT * (table.gains < SLOWDOWN)])
    trees = ExtraTreesRegressor(
        n_estimators=TREES,
        max_depth=DEPTH,
        max_leaf_nodes=LEAVES,
        max_features=0.5,
        min_weight_fraction_leaf=min(0.5, LEAF_WEIGHT / table.weights.sum()),
        random_state=0,
    )
    return trees.fit(table.rows, targets, sample_weight=table.weights)


def export_trees(fitted: ExtraTreesRegressor) -> dict[str, list[int]]:
    flat: dict[str, list[int]] = defaultdict(list)
    for estimator in fitted.estimators_:
        tree, root = estimator.tree_, len(flat["left"])
        splits = tree.children_left >= 0
        gains, risks = np.hsplit(tree.value[:, :, 0], 2)
        flat["roots"].append(root)
        flat["left"] += _whole(splits * (tree.children_left + root))
        flat["right"] += _whole(splits * (tree.children_right + root))
        flat["column"] += _whole(splits * tree.feature)
        flat["threshold"] += _whole(splits * np.floor(tree.threshold))  # the same test, for whole numbers
        flat["gain"] += _whole(gains * GAIN_SCALE)
        flat["risk"] += _whole(risks * RISK_SCALE / RISK_WEIGHT)
    return dict(flat)


def _train_family(family: str, examples: list[Example]) -> dict[str, Any]:
    table = tabulate(examples)
    features = table.rows[:, : len(table.features)]
    margin = RANGE_MARGIN * np.ptp(features, axis=0)
    programs = len({example.experiment.program for example in examples})
    return {
        "entries": [PORTFOLIO[family][place] for place in table.places],
        "features": table.features,
        "properties": table.properties,
        "low": _whole(features.min(axis=0) - margin),
        "high": _whole(features.max(axis=0) + margin),
        "trust_percent": round(100 * programs / (programs + HALF_TRUST)),
        "forest": export_trees(fit_trees(table)),
        "remembered": _remembered(examples, table),
    }


def _remembered(examples: list[Example], table: Table) -> list[dict[str, list[int]]]:
    """The latest local programs with their own gains, which shallow trees would blur with others'."""
    groups: dict[tuple[int, ...], list[Example]] = defaultdict(list)
    for example in sorted(examples, key=lambda example: -example.measured_at):
        if example.local:
            groups[tuple(table.row(example))].append(example)
    remembered = []
    for row, group in list(groups.items())[:REMEMBERED]:
        measured = {
            entry: gains
            for entry, place in enumerate(table.places)
            if (gains := [example.gains[place] for example in group if place in example.gains])
        }
        typical = [LOSS if LOSS in gains else median(gains) for gains in measured.values()]
        remembered.append(
            {
                "features": list(row[: len(table.features)]),
                "properties": list(row[len(table.features) :]),
                "entries": list(measured),
                "gains": _whole(np.array(typical) * GAIN_SCALE),
            }
        )
    return remembered


def _whole(values: Array) -> list[int]:
    return [round(value) for value in values.ravel().tolist()]
