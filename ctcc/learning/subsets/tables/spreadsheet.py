"""Finding the header and the data among the rows of a CSV or TSV file."""

from collections import Counter

from ctcc.errors import CtccError
from ctcc.learning.subsets.tables.numbers import is_number
from ctcc.learning.subsets.tables.rows import SAMPLED_ROWS, Row
from ctcc.learning.subsets.tables.table import quoted

_TOTALS = {"total", "totals", "grand total", "sum", "average", "mean"}


def header_and_data(source: str, rows: list[Row], notes: list[str]) -> tuple[list[str], list[Row]]:
    header = _header(source, rows)
    names = header.cells
    if any(row.line < header.line and not row.is_comment for row in rows):
        notes.append(f"The header is on line {header.line}; what is above it was skipped.")
    data = [row for row in rows if row.line > header.line and not row.is_comment and row.cells != names]
    while data and _is_footer(data[-1], len(names)):
        footer = data.pop()
        if not data or not _is_footer(data[-1], len(names)):
            notes.append(f"From line {footer.line} on is a footer, skipped: {quoted(footer.cells[0])}.")
    for row in data:
        if len(row.cells) > len(names):
            raise CtccError(
                f"{source}:{row.line}: {len(row.cells)} cells, but the header on line {header.line} names "
                f"{len(names)}. Name every column, and put quotes round a cell that holds the separator."
            )
    return names, data


def _header(source: str, rows: list[Row]) -> Row:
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
        return Row(above[-1].line, [first.removeprefix("# "), *others])
    raise CtccError(
        f"{source}:{header.line}: these are numbers, not column names. Add a line of names above the data."
    )


def _has_numbers(row: Row) -> bool:
    return 2 * sum(map(is_number, row.cells)) >= row.filled


def _is_footer(row: Row, width: int) -> bool:
    is_remark = width > 1 and len(row.cells) == 1 and not is_number(row.cells[0])
    return is_remark or row.cells[0].casefold().rstrip(":") in _TOTALS
