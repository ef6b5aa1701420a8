"""A user's file as a table."""

from collections import Counter
from pathlib import Path

import numpy as np

from ctcc.errors import CtccError
from ctcc.learning.subsets.tables.numbers import marks_that_fit, means_no_value, parse_number
from ctcc.learning.subsets.tables.perf_stat import events_and_runs, is_perf_stat
from ctcc.learning.subsets.tables.rows import MAX_CELLS, MAX_COLUMNS, Row, read_rows
from ctcc.learning.subsets.tables.spreadsheet import header_and_data
from ctcc.learning.subsets.tables.table import Column, Table, distinct_names, quoted

# A column is numeric if this share of its values are numbers, so that one "timeout" does not make it text.
NUMERIC_SHARE = 0.75


def read_table(path: Path, decimal_mark: str | None = None) -> Table:
    rows, separator = read_rows(path)
    notes: list[str] = []
    names, data = (events_and_runs if is_perf_stat(rows) else header_and_data)(str(path), rows, notes)
    if len(data) < 2:
        raise CtccError(f"{path} needs at least two rows below its column names, and has {len(data)}.")
    if len(names) > MAX_COLUMNS or len(names) * len(data) > MAX_CELLS:
        raise CtccError(
            f"{path} has {len(data):,} rows of {len(names):,} columns; the limits are {MAX_COLUMNS:,} "
            f"columns and {MAX_CELLS:,} cells. Give a part of it."
        )
    named = {}
    for index, name in enumerate(names):
        cells = [row.cells[index] if index < len(row.cells) else "" for row in data]
        if name:
            named[index] = cells
        elif any(cells):
            notes.append(f"Column {index + 1} has no name, so it was skipped.")
    columns = list(named.values())
    marks = [decimal_mark] * len(columns) if decimal_mark else _decimal_marks(columns, separator, notes)
    titles = distinct_names(names[index] for index in named)
    typed = [_column(*column, data, notes) for column in zip(titles, columns, marks, strict=True)]
    return Table(str(path), typed, notes)


def _decimal_marks(columns: list[list[str]], separator: str, notes: list[str]) -> list[str]:
    """1,234 can be read in two ways. Other cells of its column decide, or else the other columns."""
    own_marks, doubtful = [], None
    for cells in columns:
        votes: Counter[str] = Counter()
        for cell in cells:
            fitting = marks_that_fit(cell) if "." in cell or "," in cell else []
            if len(fitting) == 1:
                votes[fitting[0]] += 1
            elif fitting:
                doubtful = doubtful or cell
        own_marks.append(max(votes, key=votes.__getitem__, default=None))
    usual = max(filter(None, own_marks), key=own_marks.count, default=None)
    if usual is None:
        usual = "," if doubtful and "," in doubtful and separator == ";" else "."
        if doubtful and (separator != "," or "," in doubtful):
            reading = parse_number(doubtful, usual)
            notes.append(f"{quoted(doubtful)} was read as {reading:g}. If that is wrong, give --decimal.")
    return [mark or usual for mark in own_marks]


def _column(name: str, cells: list[str], mark: str, data: list[Row], notes: list[str]) -> Column:
    numbers = np.array([parse_number(cell, mark) for cell in cells])
    gaps = np.flatnonzero(np.isnan(numbers))
    words = [index for index in gaps if not means_no_value(cells[index])]
    count = len(cells) - len(gaps)
    is_numeric = count >= NUMERIC_SHARE * (count + len(words))
    if words and is_numeric:
        first = f"{quoted(cells[words[0]])} on line {data[words[0]].line}"
        notes.append(f"{name}: cells that are not numbers count as empty ({len(words)}, such as {first}).")
    return Column(name, cells, numbers if is_numeric else None)
