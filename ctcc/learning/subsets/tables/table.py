"""A file as rows of cells, whichever separator it uses; and a table as named columns."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ctcc.errors import CtccError
from ctcc.learning.cross_validation import Floats

MAX_BYTES = 100_000_000
MAX_LINES = 1_000_000
MAX_CELLS = 5_000_000
MAX_COLUMNS = 1000
SAMPLED_ROWS = 100
# The comma comes last, and so loses a tie, because it may be a decimal mark.
_SEPARATORS = "\t;|,"
_SAMPLED_CHARACTERS = 1 << 20


class FileRow(NamedTuple):
    line: int
    cells: list[str]  # never empty, and neither is the last cell

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def is_comment(self) -> bool:
        """A bare # may name a column, and #N/A is a value."""
        return self.cells[0].startswith("# " if len(self.cells) > 1 else "#")


def read_rows(path: Path) -> tuple[list[FileRow], str]:
    """The rows that are not empty, and their separator."""
    text = _read_text(path)
    separator = _separator(text[:_SAMPLED_CHARACTERS])
    lines = max(text.count("\n"), text.count("\r"))
    if lines > MAX_LINES or lines + text.count(separator) > MAX_CELLS:
        raise CtccError(
            f"{path} has more than {MAX_LINES:,} lines or {MAX_CELLS:,} cells. Give a sample of its rows."
        )
    source = (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = [], 1
    try:
        for fields in reader:
            cells = [field.strip() for field in fields]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(FileRow(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise CtccError(f"{path}:{line}: {error}. Check the quotes on this line.") from error
    return rows, separator


def _read_text(path: Path) -> str:
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise CtccError(f"cannot read {path}: {error.strerror}. Name a CSV or TSV file.") from error
    if len(content) > MAX_BYTES:
        raise CtccError(f"{path} is larger than {MAX_BYTES // 10**6} MB. Give a sample of its rows.")
    try:
        if b"\0" not in content:
            return content.decode().replace("\ufeff", "")  # `cat` leaves a second file's BOM in the middle
    except UnicodeDecodeError:
        pass
    raise CtccError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8, uncompressed.")


def _separator(start: str) -> str:
    """The one that splits the most lines into the same number of cells."""
    content = (line for line in io.StringIO(start, newline=None) if line.strip() and line[0] != "#")
    lines = [re.sub(r'"[^"]*"', "", line) for line in islice(content, SAMPLED_ROWS)]

    def agreeing_lines(separator: str) -> int:
        return max(Counter(line.count(separator) for line in lines if separator in line).values(), default=0)

    best = max(_SEPARATORS, key=agreeing_lines)
    return best if agreeing_lines(best) else ","


@dataclass(frozen=True)
class Column:
    name: str
    cells: list[str]
    numbers: Floats | None  # None for text; NaN where a cell has no number


@dataclass(frozen=True)
class MetricTable:
    source: str
    columns: list[Column]
    notes: list[str]  # what reading skipped or assumed

    def column(self, name: str) -> Column:
        """By its exact name, or else in any letter case."""
        wanted = printable(name)
        found = [column for column in self.columns if column.name == wanted] or [
            column for column in self.columns if column.name.casefold() == wanted.casefold()
        ]
        if len(found) == 1:
            return found[0]
        names = [column.name for column in found or self.columns]
        offered = ", ".join(get_close_matches(wanted, names) or names[:20])
        raise CtccError(f"{self.source} has no column named {wanted!r}. It has, for example: {offered}.")

    def matching(self, pattern: str) -> list[Column]:
        """The columns that fit a pattern with a *, or the one of that name."""
        only_stars = pattern.casefold().replace("[", "[[]").replace("?", "[?]")
        found = [column for column in self.columns if fnmatchcase(column.name.casefold(), only_stars)]
        return found if found and "*" in pattern else [self.column(pattern)]


def printable(text: str) -> str:
    """On one line, and unable to steer a terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in " ".join(text.split()))


def distinct_names(names: Iterable[str]) -> list[str]:
    """A name that comes again is numbered: cycles, cycles (2)."""
    uses: Counter[str] = Counter()
    distinct = []
    for name in map(printable, names):
        numbered = name
        while uses[numbered]:
            uses[name] += 1
            numbered = f"{name} ({uses[name]})"
        uses[numbered] += 1
        distinct.append(numbered)
    return distinct
