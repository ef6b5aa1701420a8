"""How the flag model does on programs that it never saw, beside other ways to choose."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.neighbors import BallTree
from sklearn.preprocessing import StandardScaler

from ctcc.learning.cross_validation import Floats, Indices, Score, held_out, mean_and_margin, score
from ctcc.learning.examples import TrainingData
from ctcc.learning.model import SLOWDOWN
from ctcc.learning.table import FlagTable, sample
from ctcc.learning.training import FOLDS, MIN_PROGRAMS, best_places, gains_of, model_choices

CURVE = (0.125, 0.25, 0.5)  # shares of a fold's training programs


@dataclass(frozen=True)
class Evaluation:
    programs: int
    examples: int
    left_out: int  # examples on which some method's choice was never measured
    not_sampled: int
    abstained: float
    scores: dict[str, Score]  # over the compiler's own -O2
    over_fixed: tuple[float, float]  # the 95% interval of the model's speed-up over the best fixed entry
    closed: float | None  # of the distance from the best fixed entry to the ceiling, if there is one
    learning_curve: dict[int, Score]  # by the number of training programs
    noise: tuple[float, float] | None  # between a timing's halves: the median and 90th percentile


def evaluate(data: TrainingData) -> dict[str, Evaluation]:
    """For each family with enough programs."""
    evaluations = {}
    for family, examples in data.by_family().items():
        table = sample(examples)
        if table.program_count >= MIN_PROGRAMS and (evaluation := _evaluate(table, len(examples))):
            evaluations[family] = evaluation
    return evaluations


def nearest_choices(seen: FlagTable, rows: Floats) -> Indices:
    """MILEPOST's method: for each row, the best entry of the most similar example."""
    columns = seen.varying or [0]
    scaler = StandardScaler().fit(seen.rows[:, columns])
    known, asked = (scaler.transform(each[:, columns]) for each in (seen.rows, rows))
    nearest: Indices = BallTree(known).query(asked, return_distance=False)[:, 0]
    return best_places(seen.measured, seen.on_offer)[nearest]


def _fixed_choices(seen: FlagTable, unseen: FlagTable) -> Indices:
    means = np.average(seen.gains, axis=0, weights=seen.weights)
    return best_places(np.tile(means, (len(unseen.examples), 1)), seen.on_offer)


def _choices_from_fewer(share: float, seen: FlagTable, unseen: FlagTable) -> Indices:
    return model_choices(seen.take(seen.programs < math.ceil(share * seen.program_count)), unseen)[:, 0]


def _evaluate(table: FlagTable, all_examples: int) -> Evaluation | None:
    chosen, abstained = held_out(table, FOLDS, model_choices).T
    places = {
        "model": chosen,
        "nearest_neighbour": held_out(table, FOLDS, lambda seen, unseen: nearest_choices(seen, unseen.rows)),
        "fixed": held_out(table, FOLDS, _fixed_choices),
    }
    gains = {method: gains_of(table.measured, each) for method, each in places.items()}
    scored = np.isfinite(sum(gains.values()))
    programs = table.programs[scored]
    if len(set(programs.tolist())) < MIN_PROGRAMS:
        return None
    gains["best"], shares = _ceiling(table), table.take(scored).shares
    scores = {method: score(each[..., scored], SLOWDOWN, shares) for method, each in gains.items()}

    # The curve's gaps are estimated: so many more choices would leave few examples that measured them all.
    known = np.where(np.isnan(table.measured), table.gains, table.measured)
    seen_programs, curve = table.program_count - math.ceil(table.program_count / FOLDS), {}
    for share in CURVE:
        gained = gains_of(known, held_out(table, FOLDS, partial(_choices_from_fewer, share)))
        curve[math.ceil(share * seen_programs)] = score(gained[scored], SLOWDOWN, shares)

    lead, margin = mean_and_margin((gains["model"] - gains["fixed"])[scored], programs, shares)
    distance = math.log(scores["best"].speedup / scores["fixed"].speedup)
    return Evaluation(
        programs=len(set(programs.tolist())),
        examples=int(scored.sum()),
        left_out=int((~scored).sum()),
        not_sampled=all_examples - len(table.examples),
        abstained=round(float(np.average(abstained[scored], weights=shares)), 4),
        scores=scores,
        over_fixed=(round(math.exp(lead - margin), 4), round(math.exp(lead + margin), 4)),
        closed=round(lead / distance, 4) if distance > 1e-3 else None,
        learning_curve=curve | {seen_programs: scores["model"]},
        noise=_noise(table),
    )


def _ceiling(table: FlagTable) -> Floats:
    """Two rows: the best entry by one half of the timing pairs, scored on the other half; and the reverse."""
    first, second = table.measured.copy(), table.measured.copy()
    for row, place, halves in _halves(table):
        first[row, place], second[row, place] = halves
    turns = ((first, second), (second, first))
    return np.array([gains_of(judge, best_places(chooser, table.on_offer)) for chooser, judge in turns])


def _noise(table: FlagTable) -> tuple[float, float] | None:
    if not (differences := [abs(first - second) for _, _, (first, second) in _halves(table)]):
        return None
    middle, high = np.expm1(np.quantile(differences, [0.5, 0.9])).round(4).tolist()
    return middle, high


def _halves(table: FlagTable) -> Iterator[tuple[int, int, tuple[float, float]]]:
    for row, example in enumerate(table.examples):
        yield from ((row, place, halves) for place, halves in example.halves.items())
