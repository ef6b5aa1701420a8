"""Stored measurements as a table, one row for each."""

import csv
import io
import random
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from ctcc.learning.subsets.tables.table import MAX_CELLS
from ctcc.store.record import Record, RunRecord

Cell = str | float | None

UNSET_KNOB = "default"
_GROUPS = ("usage", "knob", "hardware", "feature")


@dataclass(frozen=True)
class WrittenTable:
    text: str
    rows: int
    columns: int
    measurements: int  # more than `rows` if they are a sample


def tabulate(measurements: Callable[[], Iterable[Record | RunRecord]], separator: str) -> WrittenTable:
    """Goes through the measurements twice, first for the columns, so that it never holds them all."""
    plain: dict[str, Cell] = {}
    members: dict[str, set[str]] = {group: set() for group in _GROUPS}
    count = 0
    for measurement in measurements():
        count += 1
        plain, groups = _parts(measurement)
        for group, values in zip(_GROUPS, groups, strict=True):
            members[group].update(values)
    names = [sorted(members[group]) for group in _GROUPS]
    header = [*plain, *(f"{group}.{name}" for group in _GROUPS for name in sorted(members[group]))]
    kept = set(random.Random(0).sample(range(count), min(count, MAX_CELLS // max(len(header), 1) - 1)))
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(_row(each, names) for index, each in enumerate(measurements()) if index in kept)
    return WrittenTable(text.getvalue(), len(kept), len(header), count)


def _row(measurement: Record | RunRecord, names: list[list[str]]) -> list[str]:
    plain, groups = _parts(measurement)
    cells = list(plain.values())
    for group, values, members in zip(_GROUPS, groups, names, strict=True):
        cells += [values.get(name, UNSET_KNOB if group == "knob" else None) for name in members]
    return [_inert(cell) for cell in cells]


def _parts(each: Record | RunRecord) -> tuple[dict[str, Cell], Sequence[Mapping[str, Cell]]]:
    """The columns that every row has, and those of each of `_GROUPS`."""
    if isinstance(each, Record):
        about = each.experiment
        tool = f"{each.compiler.family}-{each.compiler.version}"
        labels = ("build", about.program, about.workload, tool, about.objective)
        seconds, reference = each.timings.candidate, each.timings.reference
        groups = (each.usage, each.knobs, about.hardware.properties, about.features)
    else:
        labels = (each.tuner, each.subject, each.workload, each.library, "time")
        seconds, reference = each.seconds, each.reference_seconds
        groups = (each.usage, each.settings, each.hardware.properties, each.features)
    plain: dict[str, Cell] = {
        **dict(zip(("kind", "program", "workload", "tool", "objective"), labels, strict=True)),
        "stage": each.stage,
        "outcome": each.outcome,
        "speedup": each.speedup,
        "seconds": median(seconds) if seconds else None,
        "reference_seconds": median(reference) if reference else None,
    }
    return plain, groups


def _inert(cell: Cell) -> str:
    """Imported words come from strangers, and a spreadsheet would take +A1 or -A1 for a formula."""
    if isinstance(cell, str):
        return f"'{cell}" if re.match(r"[-+=@\s]", cell) and not re.fullmatch(r"-\d+", cell) else cell
    return "" if cell is None else f"{cell:.12g}"
