"""Nest records as one table, with a row for each schedule at each size."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from ctcc.errors import CtccError
from ctcc.learning.cross_validation import Floats, Indices, Mask
from ctcc.learning.nest_model import COLUMNS, hardware_row
from ctcc.loops.description import FEATURE_VERSION, NEST_FEATURES, SCHEDULE_FEATURES
from ctcc.store.record import NestRecord

LOCAL_WEIGHT = 4
_MOST_LOCAL_ROWS = 500_000


@dataclass(frozen=True)
class NestTable:
    """A group is one record: the schedules of one nest, size, compiler and machine. Its rows lie together."""

    rows: NDArray[np.int16]
    gains: Floats  # logs
    groups: Indices
    nests: NDArray[np.str_]
    programs: NDArray[np.str_]
    is_local: Mask
    is_first: Mask  # of the sizes at which one schedule was timed

    def take(self, chosen: Mask) -> NestTable:
        return replace(self, **{each.name: getattr(self, each.name)[chosen] for each in fields(self)})

    def column(self, name: str) -> NDArray[np.int16]:
        return self.rows[:, COLUMNS.index(name)]

    @property
    def starts(self) -> Indices:
        """Each group's first row."""
        return np.flatnonzero(np.diff(self.groups, prepend=-1))

    def for_rows(self, of_groups: NDArray[np.generic]) -> Floats:
        return np.repeat(of_groups, np.diff(self.starts, append=len(self.groups))).astype(float)

    def greatest(self, values: Floats) -> Floats:
        """For each row, that of its group."""
        return self.for_rows(np.maximum.reduceat(values, self.starts))

    def best_rows(self, values: Floats) -> Indices:
        """For each group."""
        return np.lexsort((-values, self.groups))[self.starts]


def is_usable(record: NestRecord) -> bool:
    widths = len(record.features), len(record.schedule_features) // len(record.schedules)
    return record.feature_version == FEATURE_VERSION and widths == (
        len(NEST_FEATURES),
        len(SCHEDULE_FEATURES),
    )


def nest_table(shipped: Iterable[NestRecord], local: Iterable[NestRecord] = ()) -> NestTable:
    """Of very many local records, the latest."""
    records, room = [(each, False) for each in shipped if is_usable(each)], _MOST_LOCAL_ROWS
    for each in sorted(filter(is_usable, local), key=lambda each: -each.measured_at):
        records += [(each, True)] * ((room := room - len(each.schedules)) >= 0)
    if not records:
        raise CtccError("there are no measurements of nests to train on. Reinstall ctcc.")
    counts = [len(each.schedules) for each, _ in records]

    def for_rows(values: list[object]) -> NDArray[np.generic]:
        return np.repeat(np.array(values), counts, axis=0)

    seen: dict[tuple[str, str], int] = {}
    keys = ((each.nest, name) for each, _ in records for name in each.schedules)
    is_first = [seen.setdefault(key, place) == place for place, key in enumerate(keys)]
    of_schedules = np.concatenate([np.array(each.schedule_features, np.int16) for each, _ in records])
    parts = (
        for_rows([each.features for each, _ in records]),
        of_schedules.reshape(-1, len(SCHEDULE_FEATURES)),
        for_rows([hardware_row(each.hardware.properties) for each, _ in records]),
    )
    return NestTable(
        np.hstack(parts, dtype=np.int16, casting="unsafe"),
        np.log(np.concatenate([each.speedups for each, _ in records])),
        np.repeat(np.arange(len(records)), counts),
        for_rows([each.nest[:12] for each, _ in records]).astype(str),
        for_rows([each.program[:12] for each, _ in records]).astype(str),
        for_rows([is_local for _, is_local in records]).astype(bool),
        np.array(is_first),
    )


def gains_by(table: NestTable, preferences: Floats) -> Floats:
    """For each group, the log gain of its preferred schedule."""
    best = table.best_rows(preferences)
    return np.where(np.isfinite(preferences[best]), table.gains[best], 0)
