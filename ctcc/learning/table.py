"""One compiler family's examples as the arrays that scikit-learn takes."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.impute import KNNImputer

from ctcc.learning.examples import LOSS, Example
from ctcc.learning.forest import quantise

Array = NDArray[np.float64]

LOCAL_WEIGHT = 4.0  # a shipped program weighs 1
WILD_MARGIN = 0.2  # how far beyond an entry's shipped log gains a local one may pull the trees
FEW_PROGRAMS = 3


@dataclass(frozen=True)
class Table:
    features: list[str]
    properties: list[str]
    places: list[int]  # in the portfolio, of the entries that anyone measured
    rows: Array  # quantised features, then hardware properties
    gains: Array  # a column for each place, with no gaps
    weights: Array

    def row(self, example: Example) -> list[int]:
        return _row(example, self.features, self.properties)


def tabulate(examples: list[Example]) -> Table:
    features = _common_names([example.experiment.features for example in examples])
    properties = _common_names([example.experiment.hardware.properties for example in examples])
    places = sorted({place for example in examples for place in example.gains})
    rows = np.array([_row(example, features, properties) for example in examples], dtype=float)
    gains = np.array([[example.gains.get(place, np.nan) for place in places] for example in examples])
    local = np.array([example.local for example in examples])
    weights = program_shares(examples) * np.where(local, LOCAL_WEIGHT, 1.0)
    return Table(features, properties, places, rows, _fill_gaps(_tame(gains, local)), weights)


def program_shares(examples: list[Example]) -> Array:
    """Sizes and precisions share their program's weight, so measuring one often buys no influence."""
    sizes = Counter((example.experiment.program, example.local) for example in examples)
    return np.array([1 / sizes[example.experiment.program, example.local] for example in examples])


def _row(example: Example, features: list[str], properties: list[str]) -> list[int]:
    code, hardware = example.experiment.features, example.experiment.hardware.properties
    values = [code.get(name, 0.0) for name in features] + [hardware.get(name, 0.0) for name in properties]
    return [quantise(value) for value in values]


def _common_names(descriptions: list[dict[str, float]]) -> list[str]:
    """A few odd records cannot add columns."""
    counts = Counter(name for description in descriptions for name in description)
    most = max(counts.values(), default=0)
    return sorted(name for name, count in counts.items() if 2 * count > most)


def _tame(gains: Array, local: NDArray[np.bool_]) -> Array:
    """Local gains weigh more, so they are held near the range that the shipped ones cover."""
    tamed = gains.copy()
    for column in tamed.T:
        shipped = column[~local & ~np.isnan(column)]
        if len(shipped) >= FEW_PROGRAMS:
            column[local] = column[local].clip(min(shipped.min(), LOSS), shipped.max() + WILD_MARGIN)
    return tamed


def _fill_gaps(gains: Array) -> Array:
    """From the examples that reacted most alike, and nearer to no gain where few measured the entry."""
    missing = np.isnan(gains)
    measured = (~missing).sum(axis=0)
    guesses = KNNImputer(n_neighbors=5).fit_transform(gains) * measured / (measured + FEW_PROGRAMS)
    return np.where(missing, guesses, gains)
