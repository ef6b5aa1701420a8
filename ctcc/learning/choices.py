"""A choice for each example, as a place in the portfolio, and what it gains there."""

import math
from collections.abc import Sequence

import numpy as np

from ctcc.learning.cross_validation import Floats, Indices
from ctcc.learning.examples import Example
from ctcc.learning.model import PLAIN, Model
from ctcc.learning.table import has_general_entries
from ctcc.toolchains.knobs import Settings
from ctcc.toolchains.portfolio import PORTFOLIO

PLAIN_PLACE, UNKNOWN_PLACE = -1, -2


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
