"""A candidate fitted to a table, as the plain data that model.py reads."""

from collections import Counter, defaultdict
from statistics import median
from typing import Any

import numpy as np

from ctcc.learning.candidates import Candidate
from ctcc.learning.examples import LOSS
from ctcc.learning.forest import GAIN_SCALE
from ctcc.learning.model import ALIKE_WITHIN, MODEL_VERSION
from ctcc.learning.table import Table
from ctcc.learning.trees import export_trees, fit_trees, packed
from ctcc.program.source import FEATURE_VERSION
from ctcc.toolchains.portfolio import PORTFOLIO

HALF_TRUST = 10  # with this many programs, a prediction is halfway between the trees and the mean
RANGE_MARGIN = 0.25  # of a feature's range in training
REMEMBERED = 16
MACHINES = 32
KNOWN_BY = 5  # programs that make a kind of machine familiar


def export_model(counts: dict[str, int], families: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return {
        "format": "ctcc-model",
        "version": MODEL_VERSION,
        "feature_version": FEATURE_VERSION,
        "trained_on": counts,
        "families": families,
    }


def export_family(table: Table, candidate: Candidate) -> dict[str, Any]:
    features = table.rows[:, : len(table.features)]
    margin, programs = RANGE_MARGIN * np.ptp(features, axis=0), table.program_count
    return {
        "design": {"method": candidate.name, "subset": candidate.subset},
        "entries": [PORTFOLIO[table.family][place] for place in table.places],
        "features": table.features,
        "properties": table.properties,
        "low": packed(features.min(axis=0) - margin),
        "high": packed(features.max(axis=0) + margin),
        "machines": _machines(table),
        "trust_percent": round(100 * candidate.trust * programs / (programs + HALF_TRUST)),
        "forest": export_trees(fit_trees(table, candidate)),
        "remembered": _remembered(table),
    }


def _machines(table: Table) -> list[str]:
    """The kinds that most programs were measured on, by the properties that tell kinds apart."""
    telling = table.rows[:, len(table.features) :] * [name in ALIKE_WITHIN for name in table.properties]
    measured = np.unique(np.column_stack([table.programs, telling]), axis=0)[:, 1:]
    commonest = Counter(map(tuple, measured.tolist())).most_common(MACHINES)
    enough = min(KNOWN_BY, commonest[0][1])
    return [packed(np.array(machine)) for machine, programs in commonest if programs >= enough]


def _remembered(table: Table) -> list[dict[str, Any]]:
    """The latest local programs with their own gains, which shallow trees would blur with others'."""
    groups: dict[bytes, list[int]] = defaultdict(list)
    for index in sorted(np.flatnonzero(table.local).tolist(), key=lambda i: -table.examples[i].measured_at):
        groups[table.rows[index].tobytes()].append(index)
    remembered = []
    for group in list(groups.values())[:REMEMBERED]:
        columns = table.measured[group][:, table.places].T
        measured = {
            entry: gains
            for entry, column in enumerate(columns)
            if (gains := column[~np.isnan(column)].tolist())
        }
        typical = [LOSS if LOSS in gains else median(gains) for gains in measured.values()]
        features, properties = np.split(table.rows[group[0]], [len(table.features)])
        remembered.append(
            {
                "features": packed(features),
                "properties": packed(properties),
                "entries": list(measured),
                "gains": packed(np.array(typical) * GAIN_SCALE),
            }
        )
    return remembered
