"""Run records as decision tables: a row for each profiled workload, with the gains of some settings."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import median, quantiles

import numpy as np
from numpy.typing import NDArray

from ctcc.learning.cross_validation import Floats, Mask
from ctcc.learning.mpi_model import ATTRIBUTE_VERSION, on_machine
from ctcc.store.runs import RunRecord

_Entry = tuple[tuple[str, str], ...]

# Ties between attributes go to the earlier.
ATTRIBUTES = (
    *("typical_bytes", "median_bytes", "small_share", "large_share", "one_way_share", "nonblocking_share"),
    *("collective_share", "bcast_share", "reduce_share", "allreduce_share", "allgather_share"),
    *("alltoall_share", "gather_scatter_share", "mpi_time_share", "messages_per_second", "peers"),
    *("ranks", "nodes", "ranks_per_cpu", "cores", "l2_kib", "l3_kib"),
)
FEWEST_PROGRAMS = 3  # on which settings were measured, for them to be predicted
_FEWEST_OWN_ROWS = 100  # for a machine to get rules of its own; one `mpi sample` gives 126
_MOST_ENTRIES = 32
_FEWEST_FOR_QUARTILES = 7
_GAIN_LIMIT = math.log(8)  # and a failure counts as this much of a loss


@dataclass(frozen=True)
class DecisionTable:
    entries: list[dict[str, str]]
    programs: NDArray[np.str_]
    conditions: Floats  # a column for each of ATTRIBUTES
    gains: Floats  # log speed-ups, a column for each entry; NaN where it was not measured

    def take(self, chosen: Mask) -> "DecisionTable":
        return replace(
            self, programs=self.programs[chosen], conditions=self.conditions[chosen], gains=self.gains[chosen]
        )


def decision_tables(runs: Iterable[RunRecord]) -> dict[str, DecisionTable]:
    """One for each library on any machine, and one for each machine on which it was well measured.

    Similar machines can want opposite settings, for reasons that no attribute shows. The first kind of
    table takes in the library's other versions too: the more machines, the safer its rules.
    """
    by_kin, by_machine, libraries = defaultdict(list), defaultdict(list), set()
    for run in runs:
        is_profiled = run.features.get("version") == ATTRIBUTE_VERSION and all(
            run.features.get(name, -1) >= 0 for name in ATTRIBUTES
        )
        if run.tuner == "mpi" and run.settings and is_profiled:
            libraries.add(run.library)
            by_kin[_without_version(run.library)].append(run)
            by_machine[on_machine(run.library, run.hardware.properties)].append(run)
    tables = {name: table for name in libraries if (table := _table(by_kin[_without_version(name)]))}
    for name, own in by_machine.items():
        if (table := _table(own)) and len(table.programs) >= _FEWEST_OWN_ROWS:
            tables[name] = table
    return dict(sorted(tables.items()))


def _without_version(library: str) -> str:
    return re.sub(r"-\d+", "", library, count=1)


def _table(runs: list[RunRecord]) -> DecisionTable | None:
    gains: dict[tuple[str, ...], dict[_Entry, list[float]]] = defaultdict(lambda: defaultdict(list))
    features: dict[tuple[str, ...], list[float]] = {}
    programs = defaultdict(set)
    for run in runs:
        row = run.subject, run.workload, on_machine(run.library, run.hardware.properties)
        entry = tuple(sorted(run.settings.items()))
        gains[row][entry].append(_gain(run))
        features[row] = [run.features[name] for name in ATTRIBUTES]
        programs[entry].add(run.subject)
    spread = Counter({entry: len(programs[entry]) for entry in sorted(programs)})
    entries = [entry for entry, count in spread.most_common(_MOST_ENTRIES) if count >= FEWEST_PROGRAMS]
    rows = sorted(row for row in gains if gains[row].keys() & entries)
    if not rows:
        return None
    cells = [[median(gains[row].get(entry, [math.nan])) for entry in entries] for row in rows]
    return DecisionTable(
        [dict(entry) for entry in entries],
        np.array([row[0] for row in rows]),
        np.array([features[row] for row in rows]),
        np.clip(cells, -_GAIN_LIMIT, _GAIN_LIMIT),
    )


def _gain(run: RunRecord) -> float:
    """A launch whose ranks land on distant cores is up to three times slower, and pairing cannot cancel that.

    So where there are runs enough, lower quartiles are compared. That halves the error of the paired median.
    """
    if not run.speedup:
        return -_GAIN_LIMIT
    series = run.reference_seconds, run.seconds
    if run.reference_settings or any(len(each) < _FEWEST_FOR_QUARTILES or not min(each) for each in series):
        return math.log(run.speedup)
    reference, own = (quantiles(each, method="inclusive")[0] for each in series)
    return math.log(reference) - math.log(own)
