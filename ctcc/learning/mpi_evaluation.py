"""Scoring the MPI model on programs that it was not trained on."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ctcc.learning.mpi_model import may_predict
from ctcc.learning.mpi_table import ATTRIBUTES, Floats, Table
from ctcc.learning.mpi_training import SAFE, Design, train

_MOST_FOLDS = 20


@dataclass(frozen=True)
class Score:
    speedup: float  # the geometric mean, over the defaults
    worst: float
    losses: int  # runs more than 3% slower


def best_fixed(table: Table) -> int:
    return int(np.nan_to_num(table.gains).mean(axis=0).argmax())


def evaluate(table: Table) -> dict[str, Score]:
    """Each program is left out in turn. Settings that were not measured on a run count as no gain."""
    methods: dict[str, Callable[[Table, Table], Floats]] = {
        "reduct": lambda seen, unseen: _predicted(seen, unseen, Design()),
        "all attributes": lambda seen, unseen: _predicted(seen, unseen, Design(reduced=False)),
        "reduct of 3 bins": lambda seen, unseen: _predicted(seen, unseen, Design(bins=3)),
        "best fixed setting": lambda seen, unseen: unseen.gains[:, best_fixed(seen)],
        "best measured": lambda _, unseen: np.maximum(0, np.nanmax(unseen.gains, axis=1)),
    }
    folds = np.unique(table.programs, return_inverse=True)[1] % _MOST_FOLDS
    splits = [(table.rows(folds != fold), table.rows(folds == fold)) for fold in sorted(set(folds))]
    scores = {}
    for name, method in methods.items():
        gains = np.nan_to_num(np.concatenate([method(*split) for split in splits]))
        losses = int((gains < math.log(SAFE)).sum())
        scores[name] = Score(round(math.exp(gains.mean()), 3), round(math.exp(gains.min()), 3), losses)
    return scores


def _predicted(seen: Table, unseen: Table, design: Design) -> Floats:
    model, gains = train(seen, design), np.zeros(len(unseen.programs))
    for row, conditions in enumerate(unseen.conditions):
        attributes = dict(zip(ATTRIBUTES, conditions, strict=True))
        rule = None if model.unfamiliar(attributes) else model.rule_for(attributes)
        if rule and (choice := rule.best(partial(may_predict, attributes=attributes))):
            gains[row] = unseen.gains[row, unseen.entries.index(choice.settings)]
    return gains
