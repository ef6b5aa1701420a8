"""Trains a model on shipped and local records, and asks whether it may replace the one in use."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from ctcc.errors import CtccError
from ctcc.learning import nest_training
from ctcc.learning.cross_validation import Floats, Mask, mean_and_margin
from ctcc.learning.examples import TrainingData, collect
from ctcc.learning.model import SLOWDOWN, SLOWDOWN_COST, Model, load_model
from ctcc.learning.nest_model import NestModel, load_nest_model
from ctcc.learning.nest_table import NestTable, gains_by, nest_table
from ctcc.learning.table import FlagTable, sample
from ctcc.learning.training import MIN_PROGRAMS, choice_of, gains_of, places_of, train
from ctcc.store.record import NestRecord, Record

Data = TypeVar("Data")

NEGLIGIBLE = 0.005  # in log gain
_MOST_LOSS_ON_SHIPPED_NESTS, _ONE_GROUP_IN = 0.02, 7


@dataclass(frozen=True)
class Trained(Generic[Data]):
    data: Data
    exported: dict[str, Any]
    objection: str | None


def retrained_flags(
    shipped: Iterable[Record], local: Iterable[Record], is_gated: bool
) -> Trained[TrainingData]:
    data = collect(shipped, local)
    exported = train(data)
    return Trained(data, exported, _objection_to_flags(data, Model(exported)) if is_gated else None)


def retrained_nests(
    shipped: Iterable[NestRecord], local: Iterable[NestRecord], is_gated: bool
) -> Trained[NestTable]:
    table = nest_table(shipped, local)
    exported = nest_training.train(table)
    return Trained(table, exported, _objection_to_nests(table, NestModel(exported)) if is_gated else None)


def _objection_to_flags(data: TrainingData, new: Model) -> str | None:
    """Why the new model, trained on `data`, is worse; None if it is not."""
    try:
        old = load_model(frozen=False)
    except CtccError:
        return None
    if lost := [
        family for family in old.description["families"] if family not in new.description["families"]
    ]:
        return f"it has no measurements for {' or '.join(lost)}, and the model in use has"
    for family in old.description["families"]:
        table = sample(data.by_family()[family])
        changes = _held_out_worth(new, table) - _held_out_worth(old, table)
        local, shipped = (_sure_change(table, changes, rows) for rows in (table.local, ~table.local))
        # Local measurements outweigh shipped ones, so a gain on them pays for a loss on those.
        if (local or shipped) < 0:
            loss, source = -math.expm1(local or shipped), "local" if local else "shipped"
            return f"for {family} it is {loss:.1%} worse than the model in use, on held-out {source} programs"
    return None


def _objection_to_nests(table: NestTable, new: NestModel) -> str | None:
    """Local records may teach it more, but must not spoil what it knows of the shipped nests."""
    shipped = table.take(~table.is_local & (table.groups % _ONE_GROUP_IN == 0))
    rows = shipped.rows.tolist()
    before, after = (
        gains_by(shipped, np.array(each.ranks(rows))).mean() for each in (load_nest_model(True), new)
    )
    if after < before - _MOST_LOSS_ON_SHIPPED_NESTS:
        return f"on the shipped nests it is {-math.expm1(after - before):.1%} worse than the shipped model"
    return None


def _held_out_worth(model: Model, table: FlagTable) -> Floats:
    """Each row's gain, less the cost of a slowdown. Gaps are estimated."""
    choices = [
        model.held_out_choice(table.family, example.identity) or choice_of(model, example)[0]
        for example in table.examples
    ]
    gains = gains_of(table.gains, places_of(table.family, choices))
    return gains - SLOWDOWN_COST * (gains < SLOWDOWN)


def _sure_change(table: FlagTable, changes: Floats, rows: Mask) -> float:
    """The mean over these rows, or 0 unless its whole 95% interval lies beyond what is negligible."""
    rows = rows & ~np.isnan(changes)  # an older model may choose what the portfolio no longer has
    if len(set(table.programs[rows].tolist())) < MIN_PROGRAMS:
        return 0.0
    mean, margin = mean_and_margin(changes[rows], table.programs[rows], table.shares[rows])
    return mean if abs(mean) - margin > NEGLIGIBLE else 0.0
