"""Trains a model on shipped and local records, and asks whether it may replace the one in use."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ctcc.learning import nest_training
from ctcc.learning.examples import TrainingData, collect
from ctcc.learning.gate import objection, objection_to_nests
from ctcc.learning.model import Model
from ctcc.learning.nest_model import NestModel
from ctcc.learning.nest_table import NestTable, nest_table
from ctcc.learning.training import train
from ctcc.store.nests import NestRecord
from ctcc.store.record import Record


class TrainedFlags(NamedTuple):
    data: TrainingData
    exported: dict[str, Any]
    objection: str | None


class TrainedNests(NamedTuple):
    table: NestTable
    exported: dict[str, Any]
    objection: str | None


def retrained_flags(shipped: Iterable[Record], local: Iterable[Record], is_gated: bool) -> TrainedFlags:
    data = collect(shipped, local)
    exported = train(data)
    return TrainedFlags(data, exported, objection(data, Model(exported)) if is_gated else None)


def retrained_nests(
    shipped: Iterable[NestRecord], local: Iterable[NestRecord], is_gated: bool
) -> TrainedNests:
    table = nest_table(shipped, local)
    exported = nest_training.train(table)
    return TrainedNests(table, exported, objection_to_nests(table, NestModel(exported)) if is_gated else None)
