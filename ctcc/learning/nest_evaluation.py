"""Cross-validates the nest model beside simpler ways to choose a schedule, tuned on the same records.

Each gives every row a preference. Where none of a group's is above minus infinity, the user's loop stays.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import log

import numpy as np
from sklearn.neighbors import NearestNeighbors

from ctcc.learning.cross_validation import Floats, Score, held_out, score
from ctcc.learning.model import SLOWDOWN
from ctcc.learning.nest_model import COLUMNS, RISK_LIMIT
from ctcc.learning.nest_table import NestTable, gains_by
from ctcc.learning.nest_training import SELECTORS, chosen_columns, fit, fit_rank, ranks_by
from ctcc.loops.description import NEST_FEATURES

FOLDS = 3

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
_MOST_RULES = 40
_DESCRIPTIONS = {
    "all": NEST_FEATURES,
    "the source's": [each for each in NEST_FEATURES if not each.startswith("own_")],
    "the count's": [
        each for each in NEST_FEATURES if each.startswith("own_") or each in ("depth", "footprint")
    ],
}


@dataclass(frozen=True)
class NestEvaluation:
    methods: dict[str, Score]
    selectors: dict[str, tuple[int, Score]]  # with the number of features; by the ranking alone


def evaluate(table: NestTable) -> NestEvaluation:
    def scored(method: Callable[[NestTable, NestTable], Floats]) -> Score:
        return score(gains_by(table, held_out(table, FOLDS, method)), SLOWDOWN)

    methods = {
        "model": _by_model,
        "fewest counted cycles": by_count,
        "best fixed rule": by_fixed_rule,
        "nearest neighbour": by_nearest_neighbour,
        "best measured": lambda _, unseen: np.where(unseen.gains > 0, unseen.gains, -np.inf),
    }
    return NestEvaluation(
        {name: scored(method) for name, method in methods.items()},
        {
            name: (len(chosen_columns(table, name)), scored(partial(_by_ranking, selector=name)))
            for name in SELECTORS
        },
    )


def _by_model(seen: NestTable, unseen: NestTable) -> Floats:
    ranks, gains, risks = fit(seen, chosen_columns(seen)).predict(unseen)
    best = unseen.best_rows(ranks)
    is_taken = unseen.for_rows((gains[best] > 0) & (risks[best] < log(RISK_LIMIT / (1 - RISK_LIMIT))))
    return np.where(is_taken, ranks, -np.inf)


def _by_ranking(seen: NestTable, unseen: NestTable, selector: str) -> Floats:
    columns = chosen_columns(seen, selector)
    return ranks_by(fit_rank(seen, columns), columns, unseen)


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
        preferences = held_out(seen, FOLDS, lambda known, new: _of_neighbour(known, new, names))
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
