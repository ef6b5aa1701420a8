"""Cross-validates the nest model, its rivals and its choice of features, with whole programs left out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import log

import numpy as np

from ctcc.learning.cross_validation import Floats, Score, held_out, score
from ctcc.learning.model import SLOWDOWN
from ctcc.learning.nest_features import SELECTORS, chosen_columns
from ctcc.learning.nest_model import RISK_LIMIT
from ctcc.learning.nest_rivals import by_count, by_fixed_rule, by_nearest_neighbour, gains_by
from ctcc.learning.nest_table import NestTable
from ctcc.learning.nest_training import fit, fit_rank, ranks_by

FOLDS = 3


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
