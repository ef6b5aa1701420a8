"""From a decision table to rules, and their score: discretise, reduce by rough sets, grow a shallow tree."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ctcc.learning.cross_validation import Floats, Mask, Score, held_out, score
from ctcc.learning.mpi_model import LibraryModel, MeasuredSettings, Rule, may_predict
from ctcc.learning.mpi_table import ATTRIBUTES, FEWEST_PROGRAMS, DecisionTable
from ctcc.learning.subsets.rough_sets import core, dependency, discretise, equal_frequency_cuts, quick_reduct

NOISE = 0.07  # log speed-ups closer than this are alike
LEAST_GAIN = 1.1
SAFE, _LOSS_WEIGHT = 0.97, 10  # a loss beyond the first counts so many times more
_MOST_LOSING_SHARE = 0.05  # of a rule's runs; timing noise alone makes a few lose
_DEPTH, _LEAF_RUNS = 4, 9
_CUT_COST = 0.002  # of the table's mean log speed-up
_MOST_FOLDS = 20
BINS = 9  # three, as is usual, put messages that gain 3× in one bin with those that gain nothing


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
