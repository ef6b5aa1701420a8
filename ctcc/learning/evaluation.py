"""How the model does on programs it never saw, beside simpler ways to choose."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ctcc.learning.examples import Example, TrainingData
from ctcc.learning.model import PLAIN, SLOWDOWN, Model
from ctcc.learning.table import program_shares, tabulate
from ctcc.learning.training import train
from ctcc.toolchains.knobs import Settings, is_safe_unchecked
from ctcc.toolchains.portfolio import PORTFOLIO

FOLDS = 10
MIN_PROGRAMS = 3
METHODS = {
    "model": "model",
    "fixed": "best fixed entry",
    "nearest_neighbour": "nearest neighbour",
    "best": "best entry for each program",
}


@dataclass(frozen=True)
class Score:
    speedup: float  # geometric mean over the compiler's own -O2
    slower: float  # the share that are more than 5% slower than it


@dataclass(frozen=True)
class Evaluation:
    programs: int
    examples: int
    left_out: int  # examples on which some method's choice was never measured
    abstained: float
    scores: dict[str, Score]


@dataclass(frozen=True)
class _Trial:
    example: Example
    abstained: bool
    gains: dict[str, float | None]


def evaluate(data: TrainingData) -> dict[str, Evaluation]:
    """Cross-validation that never splits a program, for each family with enough of them."""
    evaluations = {}
    for family, examples in data.by_family().items():
        programs = sorted({example.experiment.program for example in examples})
        if len(programs) < MIN_PROGRAMS:
            continue
        trials: list[_Trial] = []
        for fold in range(min(FOLDS, len(programs))):
            held_out = set(programs[fold::FOLDS])
            seen = [example for example in examples if example.experiment.program not in held_out]
            unseen = [example for example in examples if example.experiment.program in held_out]
            trials += _try_methods(replace(data, examples=seen), unseen)
        if scored := [trial for trial in trials if None not in trial.gains.values()]:
            evaluations[family] = _summarise(scored, left_out=len(trials) - len(scored))
    return evaluations


def _try_methods(seen: TrainingData, unseen: list[Example]) -> Iterator[_Trial]:
    """Uses the exported model, and falls back to the fixed entry as a compile does."""
    family = unseen[0].family
    model = Model(train(seen))
    fixed = model.fixed_choice(family, is_safe_unchecked) or PLAIN
    for example, neighbour in zip(unseen, _neighbours(seen.examples, unseen), strict=True):
        features, hardware = example.experiment.features, example.experiment.hardware.properties
        prediction = model.choose(family, features, hardware, is_safe_unchecked)
        choices = {
            "model": prediction.settings if prediction else fixed,
            "fixed": fixed,
            "nearest_neighbour": _best_entry(neighbour),
            "best": _best_entry(example),
        }
        gains = {method: _measured_gain(example, choice) for method, choice in choices.items()}
        yield _Trial(example, prediction is None, gains)


def _neighbours(seen: list[Example], unseen: list[Example]) -> list[Example]:
    table = tabulate(seen)
    search = make_pipeline(StandardScaler(), NearestNeighbors(n_neighbors=1)).fit(table.rows)
    rows = search[0].transform([table.row(example) for example in unseen])
    return [seen[index] for (index,) in search[1].kneighbors(rows, return_distance=False)]


def _best_entry(example: Example) -> Settings:
    portfolio = PORTFOLIO[example.family]
    safe = [
        place for place, gain in example.gains.items() if gain > 0 and is_safe_unchecked(portfolio[place])
    ]
    return portfolio[max(safe, key=example.gains.__getitem__)] if safe else PLAIN


def _measured_gain(example: Example, choice: Settings) -> float | None:
    return 0.0 if choice == PLAIN else example.gains.get(PORTFOLIO[example.family].index(choice))


def _summarise(trials: list[_Trial], left_out: int) -> Evaluation:
    shares = program_shares([trial.example for trial in trials])
    scores = {}
    for method in METHODS:
        gains = np.array([trial.gains[method] for trial in trials], dtype=float)
        speedup, slower = (
            np.exp(np.average(gains, weights=shares)),
            np.average(gains < SLOWDOWN, weights=shares),
        )
        scores[method] = Score(round(float(speedup), 4), round(float(slower), 4))
    abstained = round(float(np.average([trial.abstained for trial in trials], weights=shares)), 4)
    programs = len({trial.example.experiment.program for trial in trials})
    return Evaluation(programs, len(trials), left_out, abstained, scores)
