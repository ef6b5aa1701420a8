"""A user's file as a table: its header and data, and its numbers as people and spreadsheets write them."""

import math
import re
from collections import Counter
from pathlib import Path

import numpy as np

from ctcc.errors import CtccError
from ctcc.learning.subsets.tables.perf_stat import events_and_runs, is_perf_stat
from ctcc.learning.subsets.tables.table import (
    MAX_CELLS,
    MAX_COLUMNS,
    SAMPLED_ROWS,
    Column,
    FileRow,
    MetricTable,
    distinct_names,
    read_rows,
)

# A column is numeric if this share of its values are numbers, so that one "timeout" does not make it text.
NUMERIC_SHARE = 0.75
_TOTALS = {"total", "totals", "grand total", "sum", "average", "mean"}
_DECIMAL_MARKS = (".", ",")
_GROUPING = " '_\u00a0\u202f\u2019"
_NO_VALUE = re.compile(
    r"|[-+]?(nan|inf|infinity)|n/?a|n\.a\.|null|[-?.\u2013\u2014]+|#.*|<not (counted|supported)>",
    re.IGNORECASE,
)


def read_table(path: Path, decimal_mark: str | None = None) -> MetricTable:
    rows, separator = read_rows(path)
    notes: list[str] = []
    names, data = (events_and_runs if is_perf_stat(rows) else _header_and_data)(str(path), rows, notes)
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
    return MetricTable(str(path), typed, notes)


def _decimal_marks(columns: list[list[str]], separator: str, notes: list[str]) -> list[str]:
    """1,234 can be read in two ways. Other cells of its column decide, or else the other columns."""
    own_marks, doubtful = [], None
    for cells in columns:
        votes: Counter[str] = Counter()
        for cell in cells:
            fitting = _marks_that_fit(cell) if "." in cell or "," in cell else []
            if len(fitting) == 1:
                votes[fitting[0]] += 1
            elif fitting:
                doubtful = doubtful or cell
        own_marks.append(max(votes, key=votes.__getitem__, default=None))
    usual = max(filter(None, own_marks), key=own_marks.count, default=None)
    if usual is None:
        usual = "," if doubtful and "," in doubtful and separator == ";" else "."
        if doubtful and (separator != "," or "," in doubtful):
            reading = _parse_number(doubtful, usual)
            notes.append(f"{_quoted(doubtful)} was read as {reading:g}. If that is wrong, give --decimal.")
    return [mark or usual for mark in own_marks]


def _column(name: str, cells: list[str], mark: str, data: list[FileRow], notes: list[str]) -> Column:
    numbers = np.array([_parse_number(cell, mark) for cell in cells])
    gaps = np.flatnonzero(np.isnan(numbers))
    words = [index for index in gaps if not _NO_VALUE.fullmatch(cells[index])]
    count = len(cells) - len(gaps)
    is_numeric = count >= NUMERIC_SHARE * (count + len(words))
    if words and is_numeric:
        first = f"{_quoted(cells[words[0]])} on line {data[words[0]].line}"
        notes.append(f"{name}: cells that are not numbers count as empty ({len(words)}, such as {first}).")
    return Column(name, cells, numbers if is_numeric else None)


def _header_and_data(source: str, rows: list[FileRow], notes: list[str]) -> tuple[list[str], list[FileRow]]:
    header = _header(source, rows)
    names = header.cells
    if any(row.line < header.line and not row.is_comment for row in rows):
        notes.append(f"The header is on line {header.line}; what is above it was skipped.")
    data = [row for row in rows if row.line > header.line and not row.is_comment and row.cells != names]
    while data and _is_footer(data[-1], len(names)):
        footer = data.pop()
        if not data or not _is_footer(data[-1], len(names)):
            notes.append(f"From line {footer.line} on is a footer, skipped: {_quoted(footer.cells[0])}.")
    for row in data:
        if len(row.cells) > len(names):
            raise CtccError(
                f"{source}:{row.line}: {len(row.cells)} cells, but the header on line {header.line} names "
                f"{len(names)}. Name every column, and put quotes round a cell that holds the separator."
            )
    return names, data


def _header(source: str, rows: list[FileRow]) -> FileRow:
    """The first row that is as wide as most: a title is narrower."""
    content = [row for row in rows if not row.is_comment][:SAMPLED_ROWS]
    if not content:
        raise CtccError(f"{source} is empty. It needs a line of column names, then one line for each run.")
    widths = Counter(len(row.cells) for row in content if row.filled > 1)
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    header = next(row for row in content if len(row.cells) >= width and row.filled >= min(width, 2))
    if not _has_numbers(header):
        return header
    # numpy writes the names in a comment. Names that are too few for the data are refused later.
    above = [row for row in rows if row.line < header.line and row.filled > 1]
    if above and not _has_numbers(above[-1]):
        first, *others = above[-1].cells
        return FileRow(above[-1].line, [first.removeprefix("# "), *others])
    raise CtccError(
        f"{source}:{header.line}: these are numbers, not column names. Add a line of names above the data."
    )


def _has_numbers(row: FileRow) -> bool:
    return 2 * sum(bool(_marks_that_fit(cell)) for cell in row.cells) >= row.filled


def _is_footer(row: FileRow, width: int) -> bool:
    is_remark = width > 1 and len(row.cells) == 1 and not _marks_that_fit(row.cells[0])
    return is_remark or row.cells[0].casefold().rstrip(":") in _TOTALS


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{other}{_GROUPING}]\d{{3}})+)"
    return re.compile(rf"[-+\u2212]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?(\s?%)?")


_STYLES = {
    mark: (
        _pattern(mark, other),
        str.maketrans({mark: ".", "\u2212": "-", **dict.fromkeys(f"{other}{_GROUPING}%")}),
    )
    for mark, other in (_DECIMAL_MARKS, _DECIMAL_MARKS[::-1])
}


def _parse_number(cell: str, mark: str) -> float:
    """NaN if it is not a finite number."""
    pattern, plain = _STYLES[mark]
    number = float(cell.translate(plain)) if pattern.fullmatch(cell) else math.nan
    return number if math.isfinite(number) else math.nan


def _marks_that_fit(cell: str) -> list[str]:
    return [mark for mark, (pattern, _) in _STYLES.items() if pattern.fullmatch(cell)]


def _quoted(cell: str) -> str:
    return repr(cell if len(cell) <= 40 else f"{cell[:40]}...")
