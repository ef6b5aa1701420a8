"""From examples to the plain data that model.py reads: a forest for each compiler family."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median
from typing import Any

import numpy as np

from ctcc.learning.cross_validation import Floats, Indices, held_out
from ctcc.learning.examples import LOSS, Example, TrainingData
from ctcc.learning.forest import GAIN_SCALE
from ctcc.learning.model import ALIKE_WITHIN, COUNTS, MODEL_VERSION, PLAIN, Model
from ctcc.learning.table import FlagTable, has_general_entries, sample, tabulate
from ctcc.learning.trees import export_trees, fit_trees, packed
from ctcc.program.source import FEATURE_VERSION
from ctcc.toolchains.knobs import Settings
from ctcc.toolchains.portfolio import PORTFOLIO

FOLDS = 5
MIN_PROGRAMS = 3  # for cross-validation
HALF_TRUST = 10  # with this many programs, a prediction is halfway between the trees and the mean
RANGE_MARGIN = 0.25  # of a feature's range in training
REMEMBERED = 16
MACHINES = 32
KNOWN_BY = 5  # programs that make a kind of machine familiar

# The kinds of loop that the portfolio's transformations are made for, or harm.
_PATTERNS = (
    "hot_jammable",
    "hot_jammable_sum",
    "hot_affine_unjammed",
    "hot_affine_stream",
    "hot_stencil_neighbours",
)

PLAIN_PLACE, UNKNOWN_PLACE = -1, -2


def train(data: TrainingData) -> dict[str, Any]:
    """The same examples give the same model."""
    return _model(data.counts, {name: _train_family(each) for name, each in data.by_family().items()})


def model_choices(seen: FlagTable, unseen: FlagTable) -> Indices:
    """For each unseen row, the place that a model of the seen ones chooses, and whether it abstained."""
    model = Model(_model(dict.fromkeys(COUNTS, 0), {seen.family: _fit_family(seen)}))
    settings, abstained = zip(*(choice_of(model, example) for example in unseen.examples), strict=True)
    return np.column_stack([places_of(seen.family, settings), abstained])


def _train_family(examples: list[Example]) -> dict[str, Any]:
    table, some = tabulate(examples), sample(examples)
    if some.program_count < MIN_PROGRAMS:
        return _fit_family(table)
    # The gate compares the next model with these choices, as this one will have seen the programs.
    entries = {place: entry for entry, place in enumerate(table.places)}
    choices = zip(some.examples, held_out(some, FOLDS, model_choices)[:, 0].tolist(), strict=True)
    return _fit_family(table) | {
        "held_out": {each.identity: entries.get(place, -1) for each, place in choices}
    }


def _model(counts: dict[str, int], families: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return {
        "format": "ctcc-model",
        "version": MODEL_VERSION,
        "feature_version": FEATURE_VERSION,
        "trained_on": counts,
        "families": families,
    }


def _fit_family(table: FlagTable) -> dict[str, Any]:
    features = table.rows[:, : len(table.features)]
    margin, programs = RANGE_MARGIN * np.ptp(features, axis=0), table.program_count
    columns = _columns(table)
    forest = fit_trees(table.rows[:, columns], table.gains[:, table.places], table.weights)
    return {
        "entries": [PORTFOLIO[table.family][place] for place in table.places],
        "features": table.features,
        "properties": table.properties,
        "low": packed(features.min(axis=0) - margin),
        "high": packed(features.max(axis=0) + margin),
        "machines": _machines(table),
        "trust_percent": round(100 * programs / (programs + HALF_TRUST)),
        "forest": export_trees(forest, columns),
        "remembered": _remembered(table),
    }


def _columns(table: FlagTable) -> list[int]:
    """The patterns and the hardware's properties. A GPU's knobs have no patterns, and take every feature."""
    names = table.features + table.properties
    has_patterns = has_general_entries(table.family) and not set(_PATTERNS).isdisjoint(names)
    wanted = {*_PATTERNS, *table.properties} if has_patterns else set(names)
    return [column for column in table.varying if names[column] in wanted] or [0]


def _machines(table: FlagTable) -> list[str]:
    """The kinds that most programs were measured on, by the properties that tell kinds apart."""
    telling = table.rows[:, len(table.features) :] * [name in ALIKE_WITHIN for name in table.properties]
    measured = np.unique(np.column_stack([table.programs, telling]), axis=0)[:, 1:]
    commonest = Counter(map(tuple, measured.tolist())).most_common(MACHINES)
    enough = min(KNOWN_BY, commonest[0][1])
    return [packed(np.array(machine)) for machine, programs in commonest if programs >= enough]


def _remembered(table: FlagTable) -> list[dict[str, Any]]:
    """The latest local programs with their own gains, which shallow trees would blur with others'."""
    groups: dict[bytes, list[int]] = defaultdict(list)
    for index in sorted(np.flatnonzero(table.local).tolist(), key=lambda i: -table.examples[i].measured_at):
        groups[table.rows[index].tobytes()].append(index)
    remembered = []
    for group in list(groups.values())[:REMEMBERED]:
        columns = table.measured[group][:, table.places].T
        measured = {
            entry: gains
            for entry, column in enumerate(columns)
            if (gains := column[~np.isnan(column)].tolist())
        }
        typical = [LOSS if LOSS in gains else median(gains) for gains in measured.values()]
        features, properties = np.split(table.rows[group[0]], [len(table.features)])
        remembered.append(
            {
                "features": packed(features),
                "properties": packed(properties),
                "entries": list(measured),
                "gains": packed(np.array(typical) * GAIN_SCALE),
            }
        )
    return remembered


def choice_of(model: Model, example: Example) -> tuple[Settings, bool]:
    """The entry that the model is judged by, and whether the model abstained."""
    described = (example.family, example.experiment.features, example.experiment.hardware.properties)
    if not has_general_entries(example.family):
        return model.rank(*described)[0][0], False
    choice = model.choose(*described)
    return choice or model.fixed_choice(example.family), choice is None


def places_of(family: str, choices: Sequence[Settings]) -> Indices:
    entries = PORTFOLIO[family]
    return np.array(
        [
            PLAIN_PLACE if choice == PLAIN else entries.index(choice) if choice in entries else UNKNOWN_PLACE
            for choice in choices
        ]
    )


def best_places(gains: Floats, on_offer: list[int]) -> Indices:
    """For each row, the entry that gained most, or the plain build if none gained."""
    places = np.array([PLAIN_PLACE, *on_offer])
    best: Indices = places[np.nanargmax(_with_plain(gains)[:, places], axis=1)]
    return best


def gains_of(gains: Floats, places: Indices) -> Floats:
    """Each row's gain from its choice."""
    return _with_plain(gains)[np.arange(len(gains)), places]


def _with_plain(gains: Floats) -> Floats:
    return np.hstack([gains, np.tile([math.nan, 0.0], (len(gains), 1))])
