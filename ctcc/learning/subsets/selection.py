"""Cleans a table, and chooses among its columns. The result is what `ctcc metrics` prints."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from ctcc.errors import CtccError
from ctcc.learning.cross_validation import Floats, Mask
from ctcc.learning.subsets import searches
from ctcc.learning.subsets.correlation import estimate_dimension, redundant_columns, spectrum
from ctcc.learning.subsets.rough_sets import (
    Classes,
    core,
    dependency,
    discretise,
    equal_frequency_cuts,
    quick_reduct,
)
from ctcc.learning.subsets.searches import SEED, EntropyCost
from ctcc.learning.subsets.tables.table import Column, MetricTable

Summary = dict[str, Any]

ROUGH_SET = "rough-set"
_WALKS: dict[str, Callable[[EntropyCost, int], searches.Walk]] = {
    "sfs": searches.forward,
    "sbs": searches.backward,
    "lr": searches.plus_l_take_away_r,
}

# A decision with more whole numbers than this is a measurement, not a choice among settings.
MOST_DECISION_CLASSES = 20
# In fewer rows, a column of categories may have no two alike by chance.
_ROWS_TO_SPOT_LABELS = 6


@dataclass
class Treatment:
    """`dropped` gives the reason for each column, and `empty_cells` counts them in those that stay."""

    dropped: dict[str, str] = field(default_factory=dict)
    empty_cells: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def select_metrics(table: MetricTable, method: str, size: int | None, rule: str) -> Summary:
    """`size` columns, or else as many as `rule` estimates."""
    treatment = Treatment(notes=[*table.notes])
    names, values = numeric_matrix(table.columns, treatment)
    if not names:
        advice = "Separate columns by commas, semicolons or tabs; for text, use --method rough-set"
        raise CtccError(f"{table.source} has no column of numbers that vary{_why(treatment)}. {advice}.")
    if size and size > len(names):
        raise CtccError(
            f"--size is {size}, but only {len(names)} of the columns of {table.source} can be used"
            f"{_why(treatment)}. Ask for fewer."
        )
    eigenvalues = spectrum(values)
    dimension = estimate_dimension(eigenvalues)
    cost = EntropyCost(values)
    if method == "svd":
        chosen = searches.svd_pivots(values, size or dimension[rule])
        cost_by_size = {count: cost.of(chosen[:count]) for count in range(1, len(chosen) + 1)}
    else:
        walk = _WALKS[method](cost, size or dimension[rule])
        chosen, cost_by_size = walk.chosen, walk.cost_by_size
    sampling = {"pairs": cost.pairs, "of": cost.all_pairs, "seed": SEED}
    return {
        "table": table.source,
        "method": method,
        "rows": len(values),
        "columns": names,
        "selected": [names[index] for index in chosen],
        "dimension": dimension,
        "size_from": "--size" if size else rule,
        "entropy": cost.of(chosen),
        "entropy_by_size": sorted(cost_by_size.items()),
        "eigenvalues": eigenvalues.tolist(),
        "sampling": sampling if cost.pairs < cost.all_pairs else None,
        **asdict(treatment),
    }


def reduce_attributes(table: MetricTable, decision: Column, bins: int) -> Summary:
    treatment = Treatment(notes=[*table.notes])
    usable, decisions = decision_table(table.columns, decision, bins, treatment)
    if len(np.unique(decisions)) < 2:
        raise CtccError(f"{decision.name} never varies, so there is nothing to decide. Name another column.")
    if not usable:
        raise CtccError(f"{table.source} has no column to decide {decision.name} from{_why(treatment)}.")
    names, conditions = list(usable), np.column_stack(list(usable.values()))
    chosen = quick_reduct(conditions, decisions)
    return {
        "table": table.source,
        "method": ROUGH_SET,
        "rows": len(decisions),
        "columns": names,
        "selected": [names[index] for index in chosen],
        "core": [names[index] for index in core(conditions, decisions)],
        "decision": decision.name,
        "bins": bins,
        "dependency": dependency(conditions, decisions, chosen),
        "dependency_by_size": [
            (size, dependency(conditions, decisions, chosen[:size])) for size in range(len(chosen) + 1)
        ],
        **asdict(treatment),
    }


def _why(treatment: Treatment) -> str:
    reasons = [f"{name[:60]}: {reason}" for name, reason in treatment.dropped.items()]
    return f" ({'; '.join(reasons[:5])}{'; ...' if reasons[5:] else ''})" if reasons else ""


def numeric_matrix(columns: list[Column], treatment: Treatment) -> tuple[list[str], Floats]:
    """The columns that can be measured with, their gaps filled with their medians."""
    usable = {}
    for column in columns:
        if column.numbers is None:
            treatment.dropped[column.name] = "text"
        elif reason := _unusable(column.numbers):
            treatment.dropped[column.name] = reason
        else:
            usable[column.name] = column.numbers
    if not usable:
        return [], np.empty((0, 0))
    names, values = list(usable), np.column_stack(list(usable.values()))
    if (blank := np.isnan(values).all(axis=1)).any():
        treatment.notes.append(f"Rows with no number to use: {blank.sum()} skipped.")
        values = values[~blank]
    gaps = np.isnan(values)
    values = np.where(gaps, 2 * np.nanmedian(values / 2, axis=0), values)
    for index, original in (redundant := redundant_columns(values)).items():
        treatment.dropped[names[index]] = (
            "constant" if original is None else f"duplicate of {names[original]}"
        )
    kept = [index for index in range(len(names)) if index not in redundant]
    treatment.empty_cells.update({names[i]: int(gaps[:, i].sum()) for i in kept if gaps[:, i].any()})
    return [names[index] for index in kept], values[:, kept]


def _unusable(numbers: Floats) -> str | None:
    present = numbers[~np.isnan(numbers)]
    if not len(present):
        return "empty"
    if present.min() == present.max():
        return "constant"
    return "more than half empty" if 2 * len(present) < len(numbers) else None


def decision_table(
    columns: list[Column], decision: Column, bins: int, treatment: Treatment
) -> tuple[dict[str, Classes], Classes]:
    """Each usable column's classes, and the decision's, in the rows that have a decision."""
    decided = ~_empty(decision)
    if not decided.all():
        treatment.notes.append(f"Rows with no {decision.name}: {np.sum(~decided)} skipped.")
    conditions: dict[str, Classes] = {}
    first_with: dict[bytes, str] = {}
    for column in columns if decided.any() else ():
        classes = _classes(column, decided, bins)
        distinct, empty = len(np.unique(classes)), int(_empty(column)[decided].sum())
        # Numbers that merely share their bins are different measurements, and both stay.
        content = (classes if column.numbers is None else column.numbers[decided]).tobytes()
        if distinct == 1:
            treatment.dropped[column.name] = "empty" if empty else "constant"
        elif column.numbers is None and distinct == len(classes) >= _ROWS_TO_SPOT_LABELS:
            treatment.dropped[column.name] = "a label, different in every row"
        elif first_with.setdefault(content, column.name) != column.name:
            treatment.dropped[column.name] = f"duplicate of {first_with[content]}"
        else:
            conditions[column.name] = classes
            if empty:
                treatment.empty_cells[column.name] = empty
    return conditions, _decision_classes(decision, decided, bins, treatment)


def _decision_classes(decision: Column, rows: Mask, bins: int, treatment: Treatment) -> Classes:
    if decision.numbers is not None:
        distinct = np.unique(decision.numbers[rows])
        if len(distinct) <= (bins if np.any(distinct % 1) else max(bins, MOST_DECISION_CLASSES)):
            return np.searchsorted(distinct, decision.numbers[rows])
        cuts = equal_frequency_cuts(decision.numbers[rows, np.newaxis], bins)[0]
        treatment.notes.append(f"{decision.name} was cut at {', '.join(f'{cut:.6g}' for cut in cuts)}.")
    return _classes(decision, rows, bins)


def _classes(column: Column, rows: Mask, bins: int) -> Classes:
    if column.numbers is None:
        codes: dict[str, int] = {}
        words = (cell.casefold() for cell in compress(column.cells, rows))
        return np.array([codes.setdefault(word, len(codes)) for word in words], dtype=np.intp)
    values = column.numbers[rows, np.newaxis]
    return discretise(values, equal_frequency_cuts(values, bins))[:, 0]


def _empty(column: Column) -> Mask:
    if column.numbers is None:
        return np.array([not cell for cell in column.cells])
    return np.isnan(column.numbers)
