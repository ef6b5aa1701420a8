"""Choosing among a table's columns. The result is what `ctcc metrics` prints, as plain data."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from ctcc.errors import CtccError
from ctcc.learning.subsets import searches
from ctcc.learning.subsets.cleaning import Treatment, decision_table, numeric_matrix
from ctcc.learning.subsets.correlation import estimate_dimension, spectrum
from ctcc.learning.subsets.entropy import SEED, EntropyCost
from ctcc.learning.subsets.rough_sets import core, dependency, quick_reduct
from ctcc.learning.subsets.tables.table import Column, MetricTable

Summary = dict[str, Any]

ROUGH_SET = "rough-set"
_WALKS: dict[str, Callable[[EntropyCost, int], searches.Walk]] = {
    "sfs": searches.forward,
    "sbs": searches.backward,
    "lr": searches.plus_l_take_away_r,
}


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
