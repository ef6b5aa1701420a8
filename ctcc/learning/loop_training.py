"""Learns loop directives from experiments on single loops, and tests them on held-out programs."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from ctcc.learning.forest import quantise
from ctcc.learning.loop_model import LOOP_FEATURE, LoopModel
from ctcc.learning.model import SLOWDOWN
from ctcc.learning.trees import RISK_WEIGHT, Fitted, export_trees
from ctcc.learning.validation import mean_and_error
from ctcc.store.series import Series
from ctcc.toolchains.knobs import split_loop_knob
from ctcc.toolchains.portfolio import LOOP_PORTFOLIO

_FOLDS = 5
_FEWEST_PROGRAMS = 10
_MOST_LOOPS = 2000
_MOST_GAIN = math.log(8)


@dataclass(frozen=True)
class _Loop:
    program: str
    features: dict[str, float]
    gains: dict[tuple[str, str], float]


def train_loops(every_series: Iterable[Series]) -> dict[str, Any]:
    """For each family with enough measured loops, the data that LoopModel reads."""
    measured: dict[str, list[_Loop]] = {family: [] for family in LOOP_PORTFOLIO}
    for series in every_series:
        family = series.experiment.baseline.family
        if family in measured and (loop := _loop_of(series, family)):
            measured[family].append(loop)
    return {
        family: _validated(family, loops[:_MOST_LOOPS])
        for family, loops in measured.items()
        if len({loop.program for loop in loops[:_MOST_LOOPS]}) >= _FEWEST_PROGRAMS
    }


def _loop_of(series: Series, family: str) -> _Loop | None:
    """None unless every directive was measured."""
    experiment, gains = series.experiment, {}
    for knobs, result in series.results.get(experiment.baseline.knob, {}).items():
        for name, value in knobs if len(knobs) == 1 else ():
            if (knob := split_loop_knob(name)) and result.speedup:
                gains[knob[2], value] = max(-_MOST_GAIN, min(_MOST_GAIN, math.log(result.speedup)))
    features = {name.removeprefix(LOOP_FEATURE): value for name, value in experiment.features.items()}
    return _Loop(experiment.program, features, gains) if gains.keys() >= set(LOOP_PORTFOLIO[family]) else None


def _validated(family: str, loops: list[_Loop]) -> dict[str, Any]:
    programs = np.unique([loop.program for loop in loops], return_inverse=True)[1]
    gains, directed = np.zeros(len(loops)), 0
    for fold in range(_FOLDS):
        held_out = programs % _FOLDS == fold
        model = LoopModel(_fit(family, [loop for loop, out in zip(loops, held_out, strict=True) if not out]))
        for index in np.flatnonzero(held_out):
            if choice := model.choose(loops[index].features):
                gains[index], directed = loops[index].gains[choice], directed + 1
    mean, error = mean_and_error(gains, programs, 1 / np.bincount(programs)[programs])
    low, speedup, high = (round(math.exp(mean + errors * error), 3) for errors in (-1.96, 0, 1.96))
    score = {"loops": len(loops), "directed": directed, "speedup": speedup, "interval": [low, high]}
    return _fit(family, loops) | {"held_out": score}


def _fit(family: str, loops: list[_Loop]) -> dict[str, Any]:
    entries, names = LOOP_PORTFOLIO[family], sorted(loops[0].features)
    rows = [[quantise(loop.features.get(name, 0.0)) for name in names] for loop in loops]
    gains = np.array([[loop.gains[entry] for entry in entries] for loop in loops])
    trees = ExtraTreesRegressor(16, max_leaf_nodes=6, min_samples_leaf=3, max_features=0.5, random_state=0)
    trees.fit(rows, np.hstack([gains, RISK_WEIGHT * (gains < SLOWDOWN)]))
    forest = export_trees(Fitted(trees, list(range(len(names))), contrast=0.0))
    return {"entries": list(map(list, entries)), "features": names, "forest": forest}
