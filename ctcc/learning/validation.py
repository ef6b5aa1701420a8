"""Cross-validation that never splits a program: what candidates choose for code they have not seen."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import BallTree
from sklearn.preprocessing import StandardScaler

from ctcc.learning.candidates import Candidate
from ctcc.learning.columns import columns_of
from ctcc.learning.credibility import Array
from ctcc.learning.examples import Example
from ctcc.learning.exporting import export_family, export_model
from ctcc.learning.model import COUNTS, PLAIN, SLOWDOWN, SLOWDOWN_COST, Model
from ctcc.learning.table import Indices, Mask, Table, has_general_entries, tabulate
from ctcc.toolchains.knobs import Settings, suits_any_unit
from ctcc.toolchains.portfolio import PORTFOLIO

INNER_FOLDS = 4
MIN_PROGRAMS = 3
LOCAL_SAMPLE = 200  # examples
SAMPLED_PER_PROGRAM = 4

# A choice is a place in the portfolio, or one of these.
PLAIN_PLACE, UNKNOWN_PLACE = -1, -2


@dataclass(frozen=True)
class Choices:
    places: Indices
    abstained: Mask


def sample(examples: list[Example]) -> Table:
    """All shipped examples and some local ones, by digest, so that growing data keeps most of a sample."""
    local = [example for example in examples if example.local]
    if len(local) > LOCAL_SAMPLE:
        taken: Counter[str] = Counter()
        few_of_each = []
        for example in local:
            taken[example.experiment.program] += 1
            if taken[example.experiment.program] <= SAMPLED_PER_PROGRAM:
                few_of_each.append(example)
        local = few_of_each[:LOCAL_SAMPLE]
    return tabulate([example for example in examples if not example.local] + local)


def folds(table: Table, count: int) -> Iterator[Mask]:
    """The rows that each fold holds out."""
    return (table.programs % count == fold for fold in range(min(count, table.program_count)))


def held_out_choices(table: Table, candidates: Sequence[Candidate]) -> dict[Candidate, Indices]:
    places = {candidate: np.empty(len(table.examples), dtype=np.intp) for candidate in candidates}
    for held_out in folds(table, INNER_FOLDS):
        seen, unseen = table.take(~held_out), table.take(held_out)
        for candidate in candidates:
            places[candidate][held_out] = try_candidate(candidate, seen, unseen).places
    return places


def best_candidate(table: Table, choices: dict[Candidate, Indices]) -> Candidate:
    """The first, unless another beats it by more than two standard errors."""
    first = worth(table, next(iter(choices.values())))

    def sure_lead(candidate: Candidate) -> float:
        lead, error = mean_and_error(worth(table, choices[candidate]) - first, table.programs, table.weights)
        return round(lead - 2 * error, 6)

    return max(choices, key=sure_lead)


def try_candidate(candidate: Candidate, seen: Table, unseen: Table) -> Choices:
    """Trees go through the exported model, and so abstain and fall back as it does."""
    if candidate.method == "nearest_neighbour":
        return Choices(nearest_choices(candidate, seen, unseen.rows), np.zeros(len(unseen.rows), dtype=bool))
    model = Model(export_model(dict.fromkeys(COUNTS, 0), {seen.family: export_family(seen, candidate)}))
    settings, abstained = zip(*(choice_of(model, example) for example in unseen.examples), strict=True)
    return Choices(places_of(seen.family, settings), np.array(abstained))


def nearest_choices(candidate: Candidate, seen: Table, rows: Array) -> Indices:
    """MILEPOST's method: for each row, the best entry of the most similar example."""
    columns = columns_of(seen, candidate.subset)
    scaler = StandardScaler().fit(seen.rows[:, columns])
    known, asked = (scaler.transform(each[:, columns]) for each in (seen.rows, rows))
    nearest: Indices = BallTree(known).query(asked, return_distance=False)[:, 0]
    return best_places(seen.measured, seen.on_offer)[nearest]


def choice_of(model: Model, example: Example) -> tuple[Settings, bool]:
    """The entry that the model is judged by, and whether the model abstained."""
    described = (example.family, example.experiment.features, example.experiment.hardware.properties)
    if not has_general_entries(example.family):
        return model.rank(*described)[0][0], False
    if prediction := model.choose(*described, suits_any_unit):
        return prediction.settings, False
    return model.fixed_choice(example.family, suits_any_unit) or PLAIN, True


def places_of(family: str, choices: Sequence[Settings]) -> Indices:
    entries = PORTFOLIO[family]
    return np.array(
        [
            PLAIN_PLACE if choice == PLAIN else entries.index(choice) if choice in entries else UNKNOWN_PLACE
            for choice in choices
        ]
    )


def best_places(gains: Array, on_offer: list[int]) -> Indices:
    """For each row, the entry that gained most, or the plain build if none gained."""
    places = np.array([PLAIN_PLACE, *on_offer])
    best: Indices = places[np.nanargmax(_with_plain(gains)[:, places], axis=1)]
    return best


def gains_of(gains: Array, places: Indices) -> Array:
    """Each row's gain from its choice."""
    return _with_plain(gains)[np.arange(len(gains)), places]


def worth(table: Table, places: Indices) -> Array:
    """What designs and models are compared by: the gain, less the cost of a slowdown. Gaps are estimated."""
    gains = gains_of(table.gains, places)
    return gains - SLOWDOWN_COST * (gains < SLOWDOWN)


def mean_and_error(values: Array, programs: Indices, weights: Array) -> tuple[float, float]:
    """The standard error treats a program's examples as one draw."""
    mean, count = float(np.average(values, weights=weights)), len(set(programs.tolist()))
    deviations = np.bincount(programs, weights * (values - mean)) / weights.sum()
    return mean, math.sqrt((deviations**2).sum() * count / (count - 1)) if count > 1 else math.inf


def _with_plain(gains: Array) -> Array:
    return np.hstack([gains, np.tile([math.nan, 0.0], (len(gains), 1))])
