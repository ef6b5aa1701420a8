"""Nested cross-validation: how training does on programs it never saw, beside other ways to choose."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ctcc.learning import candidates
from ctcc.learning.candidates import Candidate
from ctcc.learning.columns import columns_of
from ctcc.learning.credibility import Array
from ctcc.learning.examples import TrainingData
from ctcc.learning.model import SLOWDOWN
from ctcc.learning.table import Indices, Mask, Table
from ctcc.learning.validation import (
    MIN_PROGRAMS,
    Choices,
    best_candidate,
    best_places,
    folds,
    gains_of,
    held_out_choices,
    mean_and_error,
    sample,
    try_candidate,
)

OUTER_FOLDS = 5
CURVE = (0.125, 0.25, 0.5)  # shares of a fold's training programs
METHODS = {
    "model": "model",
    "forest": "forest",
    "boosting": "boosting",
    "nearest_neighbour": "nearest neighbour",
    "fixed": "best fixed entry",
    "best": "best entry for each program",
}

Contender = str | Candidate | float  # a method, one design throughout, or a point of the learning curve


@dataclass(frozen=True)
class Score:
    speedup: float  # geometric mean over the compiler's own -O2
    slower: float  # the share that are more than 5% slower than it


@dataclass(frozen=True)
class Design:
    method: str
    subset: str
    features: int  # the mean over the folds
    chosen: int  # by so many folds, as the model
    score: Score


@dataclass(frozen=True)
class Point:
    programs: int
    score: Score


@dataclass(frozen=True)
class Evaluation:
    programs: int
    examples: int
    left_out: int  # examples on which some method's choice was never measured
    not_sampled: int
    abstained: float
    scores: dict[str, Score]
    over_fixed: tuple[float, float]  # the 95% interval of the model's speed-up over the best fixed entry
    closed: float | None  # of the distance from the best fixed entry to the ceiling, if there is one
    designs: list[Design]
    learning_curve: list[Point]
    noise: tuple[float, float] | None  # between a timing's halves: the median and 90th percentile


@dataclass(frozen=True)
class _Fold:
    held_out: Mask
    seen: Table
    model: Candidate
    choices: dict[Contender, Choices]


def evaluate(data: TrainingData) -> dict[str, Evaluation]:
    """For each family with enough programs."""
    evaluations = {}
    for family, examples in data.by_family().items():
        table = sample(examples)
        if table.program_count >= MIN_PROGRAMS:
            tried = [_try_fold(table, held_out) for held_out in folds(table, OUTER_FOLDS)]
            if evaluation := _summarise(table, tried, len(examples)):
                evaluations[family] = evaluation
    return evaluations


def _try_fold(table: Table, held_out: Mask) -> _Fold:
    """Inner folds choose each method's design, and the model's as training does."""
    seen, unseen = table.take(~held_out), table.take(held_out)
    inner = held_out_choices(seen, candidates.CANDIDATES)
    choices: dict[Contender, Choices] = {each: try_candidate(each, seen, unseen) for each in inner}
    contests: dict[str, dict[Candidate, Indices]] = defaultdict(dict)
    for candidate, places in inner.items():
        contests[candidate.method][candidate] = places
        if candidate.is_exportable:
            contests["model"][candidate] = places
    winners = {method: best_candidate(seen, contest) for method, contest in contests.items()}
    for method, winner in winners.items():
        choices[method] = choices[winner]

    means = np.average(seen.gains, axis=0, weights=seen.weights)
    fixed = best_places(np.tile(means, (len(unseen.examples), 1)), seen.on_offer)
    choices["fixed"] = Choices(fixed, np.zeros(len(fixed), dtype=bool))
    for share in CURVE:
        fewer = seen.take(seen.programs < _programs_at(share, seen))
        choices[share] = try_candidate(winners["model"], fewer, unseen)
    return _Fold(held_out, seen, winners["model"], choices)


def _programs_at(share: float, seen: Table) -> int:
    return math.ceil(share * seen.program_count)


def _summarise(table: Table, tried: list[_Fold], all_examples: int) -> Evaluation | None:
    gains: dict[Contender, Array] = defaultdict(lambda: np.empty(len(table.examples)))
    abstained = np.zeros(len(table.examples), dtype=bool)
    for fold in tried:
        abstained[fold.held_out] = fold.choices["model"].abstained
        for contender, choices in fold.choices.items():
            # Only the methods' figures are of measurements alone: dozens of choices would leave few examples.
            known = table.measured if contender in METHODS else _measured_or_estimated(table)
            gains[contender][fold.held_out] = gains_of(known[fold.held_out], choices.places)
    scored: Mask = np.isfinite(np.sum(list(gains.values()), axis=0))
    if len(set(table.programs[scored].tolist())) < MIN_PROGRAMS:
        return None
    gains["best"] = _ceiling(table)
    shares = table.take(scored).shares

    def mean(values: Array | Mask) -> float:
        return float(np.average(values[..., scored], axis=-1, weights=shares).mean())

    def score(contender: Contender) -> Score:
        return Score(round(math.exp(mean(gains[contender])), 4), round(mean(gains[contender] < SLOWDOWN), 4))

    lead, error = mean_and_error((gains["model"] - gains["fixed"])[scored], table.programs[scored], shares)
    distance = mean(gains["best"]) - mean(gains["fixed"])
    curve = {_programs_at(share, tried[0].seen): score(share) for share in CURVE}
    curve[tried[0].seen.program_count] = score("model")
    return Evaluation(
        programs=len(set(table.programs[scored].tolist())),
        examples=int(scored.sum()),
        left_out=int((~scored).sum()),
        not_sampled=all_examples - len(table.examples),
        abstained=round(mean(abstained), 4),
        scores={method: score(method) for method in METHODS if method in gains},
        over_fixed=(round(math.exp(lead - 1.96 * error), 4), round(math.exp(lead + 1.96 * error), 4)),
        closed=round(lead / distance, 4) if distance > 1e-3 else None,
        designs=[_design(candidate, tried, score(candidate)) for candidate in candidates.CANDIDATES],
        learning_curve=[Point(*point) for point in curve.items()],
        noise=_noise(table),
    )


def _measured_or_estimated(table: Table) -> Array:
    return np.where(np.isnan(table.measured), table.gains, table.measured)


def _design(candidate: Candidate, tried: list[_Fold], score: Score) -> Design:
    features = round(np.mean([len(columns_of(fold.seen, candidate.subset)) for fold in tried]))
    chosen = sum(fold.model == candidate for fold in tried)
    return Design(candidate.name, candidate.subset, features, chosen, score)


def _ceiling(table: Table) -> Array:
    """Two rows: the best entry by one half of the timing pairs, scored on the other half; and the reverse."""
    first, second = table.measured.copy(), table.measured.copy()
    for row, place, halves in _halves(table):
        first[row, place], second[row, place] = halves
    turns = ((first, second), (second, first))
    return np.array([gains_of(judge, best_places(chooser, table.on_offer)) for chooser, judge in turns])


def _noise(table: Table) -> tuple[float, float] | None:
    if not (differences := [abs(first - second) for _, _, (first, second) in _halves(table)]):
        return None
    middle, high = np.expm1(np.quantile(differences, [0.5, 0.9])).round(4).tolist()
    return middle, high


def _halves(table: Table) -> Iterator[tuple[int, int, tuple[float, float]]]:
    for row, example in enumerate(table.examples):
        yield from ((row, place, halves) for place, halves in example.halves.items())
