"""From run records to MPI rules: tabulate, discretise, reduce by rough sets, and grow a shallow tree."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from statistics import median, quantiles

import numpy as np
from numpy.typing import NDArray

from ctcc.learning.cross_validation import Floats, Mask, Score, held_out, score
from ctcc.learning.mpi_model import (
    ATTRIBUTE_VERSION,
    LibraryModel,
    MeasuredSettings,
    Rule,
    may_predict,
    on_machine,
)
from ctcc.learning.subsets.rough_sets import core, dependency, discretise, equal_frequency_cuts, quick_reduct
from ctcc.store.record import RunRecord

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

NOISE = 0.07  # log speed-ups closer than this are alike
LEAST_GAIN = 1.1
SAFE, _LOSS_WEIGHT = 0.97, 10  # a loss beyond the first counts so many times more
_MOST_LOSING_SHARE = 0.05  # of a rule's runs; timing noise alone makes a few lose
_DEPTH, _LEAF_RUNS = 4, 9
_CUT_COST = 0.002  # of the table's mean log speed-up
_MOST_FOLDS = 20
BINS = 9  # three, as is usual, put messages that gain 3× in one bin with those that gain nothing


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


def train(table: DecisionTable, bins: int = BINS, reduced: bool = True) -> LibraryModel:
    rows = [dict(zip(ATTRIBUTES, row, strict=True)) for row in table.conditions]
    allowed = [[may_predict(entry, row) for entry in table.entries] for row in rows]
    table = replace(table, gains=np.where(allowed, table.gains, 0))
    # Sizes spread over decades, so a cut belongs at the geometric mean of its neighbours.
    scaled = equal_frequency_cuts(np.log1p(table.conditions), bins)
    cuts = [[float(f"{math.expm1(cut):.3g}") for cut in column] for column in scaled]
    binned, decisions = discretise(table.conditions, cuts), decisions_of(table.gains)
    varying = [column for column, column_cuts in enumerate(cuts) if column_cuts]
    columns = quick_reduct(binned, decisions) if reduced else varying
    ranks, nodes, ranks_per_cpu = (
        table.conditions[:, ATTRIBUTES.index(name)].max() for name in ("ranks", "nodes", "ranks_per_cpu")
    )
    return LibraryModel(
        runs=len(table.programs),
        programs=len(set(table.programs)),
        most_ranks=int(min(ranks, 2**31)),
        most_nodes=int(min(nodes, 2**31)),
        oversubscribed=bool(ranks_per_cpu > 1),
        bins=bins,
        attributes=[ATTRIBUTES[column] for column in varying],
        reduct=[ATTRIBUTES[column] for column in columns],
        core=[ATTRIBUTES[column] for column in core(binned, decisions)],
        dependency=round(dependency(binned, decisions, columns), 3),
        rules=list(_rules(table, binned, columns, cuts)),
    )


def evaluate(table: DecisionTable) -> dict[str, Score]:
    """Each program is left out in turn. Settings that were not measured on a run count as no gain."""
    methods: dict[str, Callable[[DecisionTable, DecisionTable], Floats]] = {
        "reduct": _predicted,
        "all attributes": partial(_predicted, reduced=False),
        "reduct of 3 bins": partial(_predicted, bins=3),
        "best fixed setting": lambda seen, unseen: unseen.gains[:, best_fixed(seen)],
        "best measured": lambda _, unseen: np.maximum(0, np.nanmax(unseen.gains, axis=1)),
    }
    return {
        name: score(np.nan_to_num(held_out(table, _MOST_FOLDS, method)), math.log(SAFE))
        for name, method in methods.items()
    }


def best_fixed(table: DecisionTable) -> int:
    return int(np.nan_to_num(table.gains).mean(axis=0).argmax())


def _predicted(seen: DecisionTable, unseen: DecisionTable, bins: int = BINS, reduced: bool = True) -> Floats:
    model, gains = train(seen, bins, reduced), np.zeros(len(unseen.programs))
    for row, conditions in enumerate(unseen.conditions):
        attributes = dict(zip(ATTRIBUTES, conditions, strict=True))
        rule = None if model.unfamiliar(attributes) else model.rule_for(attributes)
        if rule and (choice := rule.best(partial(may_predict, attributes=attributes))):
            gains[row] = unseen.gains[row, unseen.entries.index(choice.settings)]
    return gains


def decisions_of(gains: Floats) -> NDArray[np.intp]:
    """Each row's best entry, from 1. Within noise the defaults (0) win, and then whatever suits most rows."""
    with_defaults = np.column_stack([np.zeros(len(gains)), np.nan_to_num(gains, nan=-np.inf)])
    good = with_defaults >= with_defaults.max(axis=1, keepdims=True) - NOISE
    decisions, undecided = np.zeros(len(gains), dtype=np.intp), ~good[:, 0]
    while undecided.any():
        entry = good[undecided].sum(axis=0).argmax()
        decisions[undecided & good[:, entry]] = entry
        undecided &= ~good[:, entry]
    return decisions


def _rules(
    table: DecisionTable, binned: NDArray[np.intp], columns: list[int], cuts: list[list[float]]
) -> Iterator[Rule]:
    """Each cut is the one after which the two sides' best settings are worth the most."""
    sides = {
        (column, cut): binned[:, column] <= index
        for column in columns
        for index, cut in enumerate(cuts[column])
    }

    def value(rows: Mask) -> float:
        return max(0.0, float(_worth(table.gains[rows]).max()))

    def is_enough(rows: Mask) -> bool:
        return rows.sum() >= _LEAF_RUNS and len(set(table.programs[rows])) >= FEWEST_PROGRAMS

    def under(rows: Mask, above: dict[str, float], at_most: dict[str, float], depth: int) -> Iterator[Rule]:
        values = {
            key: value(rows & low) + value(rows & ~low)
            for key, low in sides.items()
            if depth < _DEPTH and is_enough(rows & low) and is_enough(rows & ~low)
        }
        if max(values.values(), default=0) <= value(rows) + _CUT_COST * len(rows):
            covered = table.take(rows)
            yield Rule(above, at_most, len(covered.programs), len(set(covered.programs)), _choices(covered))
            return
        column, cut = max(values, key=values.__getitem__)
        bound, low = {ATTRIBUTES[column]: cut}, sides[column, cut]
        yield from under(rows & low, above, at_most | bound, depth + 1)
        yield from under(rows & ~low, above | bound, at_most, depth + 1)

    return under(np.ones(len(binned), dtype=np.bool_), {}, {}, 0)


def _worth(gains: Floats) -> Floats:
    """Of each entry: its gains over the least that matters, with losses weighed up; 0 if it often loses."""
    losses = np.maximum(0, math.log(SAFE) - gains)
    worth = np.nansum(gains - math.log(LEAST_GAIN) - _LOSS_WEIGHT * losses, axis=0)
    return np.where((losses > 0).sum(axis=0) <= _MOST_LOSING_SHARE * np.isfinite(gains).sum(axis=0), worth, 0)


def _choices(covered: DecisionTable) -> list[MeasuredSettings]:
    choices, worth = [], _worth(covered.gains)
    for entry in np.argsort(-worth, kind="stable"):
        measured = ~np.isnan(covered.gains[:, entry])
        if worth[entry] > 0 and len(set(covered.programs[measured])) >= FEWEST_PROGRAMS:
            gains = covered.gains[measured, entry]
            speedup, worst = (round(math.exp(gain), 3) for gain in (gains.mean(), gains.min()))
            choices.append(MeasuredSettings(covered.entries[entry], speedup, worst))
    return choices
