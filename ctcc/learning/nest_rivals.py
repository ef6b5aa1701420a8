"""Simpler ways to choose a schedule, tuned on the same records, for the nest model to be compared with.

Each gives every row a preference. Where none of a group's is above minus infinity, the user's loop stays.
"""

from __future__ import annotations

import numpy as np
from sklearn.neighbors import NearestNeighbors

from ctcc.learning.cross_validation import Floats, held_out
from ctcc.learning.nest_model import COLUMNS
from ctcc.learning.nest_table import NestTable
from ctcc.loops.description import NEST_FEATURES

# What says which schedule it is, with how much a difference in each matters.
_TRAITS = {
    "vector_level": 4,
    "retargets": 2,
    "jam_level": 1,
    "interchanges": 1,
    "packs": 1,
    "skews": 1,
    "vector_size": 3,
    "copies": 1,
    "jam_lanes": 1,
    "strip_bytes": 0.3,
    "order_steps": 0.3,
    "unrolls": 0.2,
}
_MOST_RULES, _FOLDS = 40, 3
_DESCRIPTIONS = {
    "all": NEST_FEATURES,
    "the source's": [each for each in NEST_FEATURES if not each.startswith("own_")],
    "the count's": [
        each for each in NEST_FEATURES if each.startswith("own_") or each in ("depth", "footprint")
    ],
}


def gains_by(table: NestTable, preferences: Floats) -> Floats:
    """For each group, the log gain of its preferred schedule."""
    best = table.best_rows(preferences)
    return np.where(np.isfinite(preferences[best]), table.gains[best], 0)


def by_count(_: NestTable, unseen: NestTable) -> Floats:
    return unseen.column("counted_gain").astype(float)


def by_fixed_rule(seen: NestTable, unseen: NestTable) -> Floats:
    """For each depth of nest, the schedule that does best on average, or the nearest to it that is legal."""
    preferences = np.zeros(len(unseen.gains))
    for depth in np.unique(unseen.column("depth")):
        rows = seen.column("depth") == depth
        alike, wanted = seen.take(rows) if rows.any() else seen, unseen.column("depth") == depth
        traits = _traits(alike)
        rules, counts = np.unique(traits[alike.best_rows(alike.gains)], axis=0, return_counts=True)
        common = rules[np.argsort(-counts, kind="stable")[:_MOST_RULES]]
        rule = common[np.argmax([gains_by(alike, _nearness(traits, each)).mean() for each in common])]
        preferences[wanted] = _nearness(_traits(unseen)[wanted], rule)
    return preferences


def by_nearest_neighbour(seen: NestTable, unseen: NestTable) -> Floats:
    """The best schedule of the most similar nest and size, by the features with which that does best."""

    def worth(names: str) -> float:
        preferences = held_out(seen, _FOLDS, lambda known, new: _of_neighbour(known, new, names))
        return float(gains_by(seen, preferences).mean())

    return _of_neighbour(seen, unseen, max(_DESCRIPTIONS, key=worth))


def _of_neighbour(seen: NestTable, unseen: NestTable, description: str) -> Floats:
    columns = [COLUMNS.index(each) for each in _DESCRIPTIONS[description]]
    known, asked = (each.rows[each.starts][:, columns].astype(float) for each in (seen, unseen))
    scale = np.maximum(known.std(axis=0), 1)
    nearest = NearestNeighbors(n_neighbors=1).fit(known / scale).kneighbors(asked / scale)[1][:, 0]
    best = seen.best_rows(seen.gains)[unseen.for_rows(nearest).astype(int)]
    return np.where(seen.gains[best] > 0, _nearness(_traits(unseen), _traits(seen)[best]), -np.inf)


def _traits(table: NestTable) -> Floats:
    return np.column_stack([table.column(name) * weight for name, weight in _TRAITS.items()])


def _nearness(traits: Floats, wanted: Floats) -> Floats:
    return np.asarray(-np.abs(traits - wanted).sum(axis=1))
