"""From a decision table to rules: discretise, reduce by rough sets, and grow a shallow tree on the reduct."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeRegressor

from ctcc.learning.mpi_model import Choice, LibraryModel, Rule
from ctcc.learning.mpi_table import ATTRIBUTES, FEWEST_PROGRAMS, Floats, Table
from ctcc.learning.subsets.rough_sets import core, dependency, discretise, equal_frequency_cuts, quick_reduct

NOISE = 0.07  # log speed-ups closer than this are alike
LEAST_GAIN = 1.05
# Settings are risky if more than a tenth of a rule's runs lost more than this, or one more than the noise.
SAFE, RISKY_SHARE = 0.97, 0.1
_DEPTH, _LEAF_RUNS = 4, 9
_PLAIN_GAIN = 0.2  # beyond it gains look alike to the tree, so that it spends its few cuts near the losses


@dataclass(frozen=True)
class Design:
    bins: int = 9  # three, as is usual, put messages that gain 3× in one bin with those that gain nothing
    reduced: bool = True


def train(table: Table, design: Design | None = None) -> LibraryModel:
    design = design or Design()
    # Sizes spread over decades, so a cut belongs at the geometric mean of its neighbours.
    scaled = equal_frequency_cuts(np.log1p(table.conditions), design.bins)
    cuts = [[float(f"{math.expm1(cut):.3g}") for cut in column] for column in scaled]
    binned, decisions = discretise(table.conditions, cuts), decisions_of(table.gains)
    varying = [column for column, column_cuts in enumerate(cuts) if column_cuts]
    columns = quick_reduct(binned, decisions) if design.reduced else varying
    ranks, nodes, ranks_per_cpu = (
        table.conditions[:, ATTRIBUTES.index(name)].max() for name in ("ranks", "nodes", "ranks_per_cpu")
    )
    return LibraryModel(
        runs=len(table.programs),
        programs=len(set(table.programs)),
        most_ranks=int(min(ranks, 2**31)),
        most_nodes=int(min(nodes, 2**31)),
        oversubscribed=bool(ranks_per_cpu > 1),
        bins=design.bins,
        attributes=[ATTRIBUTES[column] for column in varying],
        reduct=[ATTRIBUTES[column] for column in columns],
        core=[ATTRIBUTES[column] for column in core(binned, decisions)],
        dependency=round(dependency(binned, decisions, columns), 3),
        rules=list(_rules(table, binned, columns, cuts)),
    )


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
    table: Table, binned: NDArray[np.intp], columns: list[int], cuts: list[list[float]]
) -> Iterator[Rule]:
    # The tree parts rows by all their gains, not just the best: the choice has to be safe too.
    tree = DecisionTreeRegressor(max_depth=_DEPTH, min_samples_leaf=_LEAF_RUNS, random_state=0)
    inputs = binned[:, columns] if columns else np.zeros((len(binned), 1))
    nodes = tree.fit(inputs, np.tanh(np.nan_to_num(table.gains) / _PLAIN_GAIN)).tree_
    leaves = tree.apply(inputs)

    def under(node: int, above: dict[str, float], at_most: dict[str, float]) -> Iterator[Rule]:
        if nodes.children_left[node] < 0:
            covered = table.rows(leaves == node)
            yield Rule(above, at_most, len(covered.programs), len(set(covered.programs)), _choices(covered))
            return
        column = columns[nodes.feature[node]]
        bound = {ATTRIBUTES[column]: cuts[column][int(nodes.threshold[node])]}
        yield from under(nodes.children_left[node], above, at_most | bound)
        yield from under(nodes.children_right[node], above | bound, at_most)

    return under(0, {}, {})


def _choices(covered: Table) -> list[Choice]:
    choices = []
    for settings, column in zip(covered.entries, covered.gains.T, strict=True):
        measured = ~np.isnan(column)
        if len(set(covered.programs[measured])) < FEWEST_PROGRAMS:
            continue
        speedup, each = math.exp(column[measured].mean()), np.exp(column[measured])
        if speedup >= LEAST_GAIN and (each < SAFE).mean() <= RISKY_SHARE and np.nanmin(column) > -NOISE:
            choices.append(Choice(settings, round(speedup, 3), round(float(each.min()), 3)))
    return sorted(choices, key=lambda choice: -choice.speedup)
