"""A table in memory: named columns of numbers or of text."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase

from ctcc.errors import CtccError
from ctcc.learning.cross_validation import Floats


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
