"""One compiler family's examples as the arrays that scikit-learn takes."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.impute import KNNImputer

from ctcc.learning.cross_validation import Floats, Indices, Mask
from ctcc.learning.examples import LOSS, Example, measured_gains
from ctcc.learning.forest import quantise
from ctcc.toolchains.knobs import suits_any_unit
from ctcc.toolchains.portfolio import PORTFOLIO

LOCAL_WEIGHT = 4.0  # a shipped program weighs 1
WILD_MARGIN = 0.2  # how far beyond an entry's shipped log gains a local one may pull the trees
FEW_PROGRAMS = 3
MAX_NAMES = 256
DONORS = 200  # gaps are filled from so many of the fullest examples, which keeps the time linear
LOCAL_SAMPLE = 200  # examples
SAMPLED_PER_PROGRAM = 4


@dataclass(frozen=True)
class FlagTable:
    """Whatever is derived from the gains is derived from this table's rows alone, so a fold cannot leak."""

    family: str
    examples: list[Example]
    features: list[str]
    properties: list[str]
    rows: Floats  # quantised features, then hardware properties
    measured: Floats  # log gains, a column for each entry of the portfolio, with gaps

    def take(self, chosen: Mask) -> "FlagTable":
        examples = [example for example, wanted in zip(self.examples, chosen, strict=True) if wanted]
        return replace(self, examples=examples, rows=self.rows[chosen], measured=self.measured[chosen])

    @cached_property
    def programs(self) -> Indices:
        """Each row's program, numbered from 0 in the order of the digests, which is as good as random."""
        return np.unique([example.experiment.program for example in self.examples], return_inverse=True)[1]

    @property
    def program_count(self) -> int:
        return int(self.programs.max()) + 1

    @cached_property
    def local(self) -> Mask:
        return np.array([example.local for example in self.examples])

    @cached_property
    def shares(self) -> Floats:
        """Sizes and precisions share their program's weight, so measuring one often buys no influence."""
        groups = 2 * self.programs + self.local
        shares: Floats = np.array([example.credit for example in self.examples]) / np.bincount(groups)[groups]
        return shares

    @cached_property
    def weights(self) -> Floats:
        return self.shares * np.where(self.local, LOCAL_WEIGHT, 1.0)

    @property
    def varying(self) -> list[int]:
        """The columns of `rows` that do."""
        return [int(column) for column in np.flatnonzero(np.ptp(self.rows, axis=0))]

    @cached_property
    def places(self) -> list[int]:
        """In the portfolio, of the entries that anyone measured."""
        return [int(place) for place in np.flatnonzero(~np.isnan(self.measured).all(axis=0))]

    @cached_property
    def on_offer(self) -> list[int]:
        """The places that a prediction may choose from."""
        entries, is_limited = PORTFOLIO[self.family], has_general_entries(self.family)
        return [place for place in self.places if not is_limited or suits_any_unit(entries[place])]

    @cached_property
    def gains(self) -> Floats:
        """`measured`, tamed and without gaps. Rounded, so that the last bit of a sum decides nothing."""
        return _fill_gaps(_tame(self.measured, self.local)).round(6)


def has_general_entries(family: str) -> bool:
    """If it has none, as nvcc, a model is judged by its choice among all the entries."""
    return any(map(suits_any_unit, PORTFOLIO[family]))


def tabulate(examples: list[Example]) -> FlagTable:
    features, code = _columns([example.experiment.features for example in examples])
    properties, hardware = _columns([example.experiment.hardware.properties for example in examples])
    rows = np.hstack([code, hardware])
    return FlagTable(examples[0].family, examples, features, properties, rows, measured_gains(examples))


def sample(examples: list[Example]) -> FlagTable:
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


def _columns(descriptions: list[dict[str, float]]) -> tuple[list[str], Floats]:
    """Only common names count, so a few odd records cannot add columns."""
    counts: Counter[str] = Counter()
    for description in descriptions:
        counts.update(description.keys())
    most = max(counts.values(), default=0)
    names = sorted(name for name, count in counts.items() if 2 * count > most)[:MAX_NAMES]
    values = np.array([[description.get(name, 0.0) for name in names] for description in descriptions])
    for column in values.T:
        distinct, inverse = np.unique(column, return_inverse=True)
        column[:] = np.array([quantise(value) for value in distinct.tolist()])[inverse]
    return names, values


def _tame(gains: Floats, local: Mask) -> Floats:
    """Local gains weigh more, so they are held near the range that the shipped ones cover."""
    tamed = gains.copy()
    for column in tamed.T:
        shipped = column[~local & ~np.isnan(column)]
        if len(shipped) >= FEW_PROGRAMS:
            column[local] = column[local].clip(min(shipped.min(), LOSS), shipped.max() + WILD_MARGIN)
    return tamed


def _fill_gaps(gains: Floats) -> Floats:
    """From the examples that reacted most alike, and nearer to no gain where few measured the entry."""
    missing = np.isnan(gains)
    measured = (~missing).sum(axis=0)
    if not missing[:, measured > 0].any():
        return np.nan_to_num(gains)
    donors = gains[np.argsort(missing.sum(axis=1), kind="stable")[:DONORS]]
    guesses = KNNImputer(n_neighbors=5, keep_empty_features=True).fit(donors).transform(gains)
    return np.where(missing, guesses * measured / (measured + FEW_PROGRAMS), gains)
