"""Cells of a table of timers that are too small to have differed between runs of the baseline."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ctcc.tuning.expected_line import ExpectedLine
from ctcc.tuning.fields import CLOCK_WORDS, RATE, SIMULATED_WORDS, Field, resolution, seconds_in

# A "profile" alone is as often of velocity or temperature.
TITLE = re.compile(
    r"(?<![a-z])(?:tim(?:er|ing)s?|profil(?:ing|er)"
    r"|(?:time|flat|performance) (?:profile|breakdown|summary|report)"
    r"|time spent|(?:wall|cpu|elapsed|run) ?times)(?![a-z])",
    re.IGNORECASE,
)
_TIME = re.compile(r"time|\b(?:[mun]?sec(?:ond)?s?|[muµn]s)\b|[(\[_]s\b", re.IGNORECASE)
_STATISTIC = re.compile(r"min|max|av(?:g|erage)|mean|st(?:d|dev)|total|self|incl|excl|/call", re.IGNORECASE)
_RESULT = re.compile(
    r"simul|physical|resid|err|norm|sum\b|energy|result|answer|value|diff|drift|toler|mass|\bdt\b",
    re.IGNORECASE,
)
_COUNT = re.compile(r"calls|count|#|\b(?:n|id|rank|steps?|iter\w*|threads?)\W*$", re.IGNORECASE)
_PHASE = re.compile(
    r"\W*(?:init(?:iali[sz](?:e|ation))?|set[ -]?up|start[ -]?up|read(?:ing)?|writ(?:e|ing)|i/?o|alloc\w*"
    r"|clean[ -]?up|teardown|finali[sz]e|comm\w*|halo|barrier|sync|wait|idle|other|overhead)\W*",
    re.IGNORECASE,
)
_SHARE = re.compile(r"%|percent", re.IGNORECASE)
_RATE = re.compile(rf"{RATE}|/s\b", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]")
_TITLE_WITHIN = 6  # lines above the first row
# A clock that reads more ticks than these would have read otherwise in some run.
_MOST_TICKS = 99
_MOST_TICKS_UNSEEN = 9  # where no other cell of the column is seen to vary


class _Row:
    def __init__(self, line: ExpectedLine) -> None:
        self.line = line
        self.cells = [index for index, field in enumerate(line.fields) if field.number]
        between = line.fields[self.cells[0] : self.cells[-1]] if self.cells else []
        self.words = [field.text for field in between if not field.number and _WORD.match(field.text)]

    @cached_property
    def name(self) -> str:
        fields, text = self.line.fields, self.line.text
        before, after = text[: fields[self.cells[0]].start], text[fields[self.cells[-1]].end :]
        return before if _WORD.search(before) else after if _WORD.search(after) else ""

    def continues(self, other: "_Row") -> bool:
        """A name may end in a number, and the last column may be empty."""
        counts = len(self.cells), len(other.cells)
        return self.words == other.words and max(counts) - min(counts) <= (min(counts) > 1)


@dataclass(frozen=True)
class _Cell:
    row: _Row
    index: int

    @property
    def field(self) -> Field:
        return self.row.line.fields[self.index]

    @property
    def varies(self) -> bool:
        return self.index in self.row.line.seen_to_vary


def free_timer_cells(lines: Mapping[int, ExpectedLine], texts: Sequence[str], run_seconds: float) -> None:
    """`lines` are those of `texts` that may be in such a table."""
    for first, rows in _tables(lines, texts):
        above = [text for text in texts[max(0, first - _TITLE_WITHIN) : first] if _WORD.search(text)]
        _Table(rows, above[::-1], run_seconds).free_cells()


def _tables(lines: Mapping[int, ExpectedLine], texts: Sequence[str]) -> Iterator[tuple[int, list[_Row]]]:
    first, last = 0, 0
    rows: list[_Row] = []
    for index in sorted(lines):
        row = _Row(lines[index])
        is_heading = TITLE.search(texts[index]) and all(row.line.fields[i].is_integer for i in row.cells)
        if not row.cells or is_heading:
            continue
        is_next = index == last + 1 or (index == last + 2 and re.fullmatch(r"\s*\S[\W_]*", texts[last + 1]))
        if not (rows and is_next and row.continues(rows[-1])):
            if rows:
                yield first, rows
            first, rows = index, []
        rows.append(row)
        last = index
    if rows:
        yield first, rows


class _Table:
    def __init__(self, rows: list[_Row], above: list[str], run_seconds: float) -> None:
        self._rows, self._run_seconds = rows, run_seconds
        self._width = max(len(row.cells) for row in rows)
        heading = []
        for text in above[: 1 if self._width == 1 else 2]:
            if re.search(r"\d\.\d", text):  # the end of something else
                break
            heading.append(text)
        self._header, self._heading = "".join(heading[:1]), " ".join(heading)
        self._titled = bool(TITLE.search(self._heading))

    def free_cells(self) -> None:
        columns = [
            [_Cell(row, row.cells[-place]) for row in self._rows if len(row.cells) >= place]
            for place in range(1, self._width + 1)
        ]
        names = [self._name_of(place, cells[0]) for place, cells in enumerate(columns, 1)]
        has_clock = self._titled or any(
            (_TIME.search(name) or CLOCK_WORDS.search(name)) and any(cell.varies for cell in cells)
            for name, cells in zip(names, columns, strict=True)
        )
        for name, cells in zip(names, columns, strict=True):
            if SIMULATED_WORDS.search(name) or _RESULT.search(name):
                continue
            varying = {_precision(cell.field) for cell in cells if cell.varies}
            for cell in cells:
                if self._is_derived(cell, name):
                    is_timed = has_clock and (bool(varying) or (self._titled and bool(cell.row.name)))
                else:
                    is_timed = self._is_timer(cell, name, varying)
                if is_timed:
                    cell.row.line.free_timing(cell.index)

    def _is_derived(self, cell: _Cell, column: str) -> bool:
        """A share of the time, or a rate."""
        is_share = cell.row.line.text[cell.field.end :].lstrip().startswith("%") or _SHARE.search(column)
        return bool(is_share or (self._width > 1 and _RATE.search(column))) and not self._is_a_result(cell)

    def _is_a_result(self, cell: _Cell) -> bool:
        """A timer may be named `residual`, but in a plain list that line is as likely the residual itself."""
        return bool(re.search("simul|physical", cell.row.name, re.IGNORECASE)) or (
            self._width == 1 and bool(_RESULT.search(cell.row.name) or SIMULATED_WORDS.search(cell.row.name))
        )

    def _is_timer(self, cell: _Cell, column: str, varying: set[float]) -> bool:
        field, name = cell.field, cell.row.name
        scale = field.seconds_per_unit or seconds_in(column) or seconds_in(self._heading) or 1.0
        fits = 0 <= float(field.number) * scale <= 1.2 * self._run_seconds + resolution(field.number) * scale
        is_alike = _precision(field) in varying
        # With an exponent, even one tick of a clock has many digits.
        is_small = field.ticks <= _MOST_TICKS or (is_alike and float(field.number) * scale < 1e-5)
        if not (fits and is_small) or self._is_a_result(cell) or (self._width > 1 and _COUNT.search(column)):
            return False
        is_clock, is_time = CLOCK_WORDS.search(column), _TIME.search(column)
        if varying and not is_alike and not (self._width > 1 and (is_clock or is_time)):
            return False
        if field.is_integer and not varying and not seconds_in(column):
            return False
        if varying:
            return bool(is_clock or is_time or (self._titled and name) or _PHASE.fullmatch(name))
        if self._width > 1 and is_clock:
            return True
        if not (self._titled and name):
            return False
        if self._width == 1 or not column:
            return field.ticks <= _MOST_TICKS_UNSEEN
        return bool(is_time or _STATISTIC.search(column))

    def _name_of(self, place: int, cell: _Cell) -> str:
        """Of the column that is `place` from the right."""
        if cell.row.words:
            return "".join(re.findall(r"[^\d]*$", cell.field.label)[:1])
        if self._width == 1:
            return re.split(r"[,|\t]|\s\s+", self._header.strip(" |\t"))[-1]
        trailing = bool(_WORD.search(cell.row.line.text[cell.row.line.fields[cell.row.cells[-1]].end :]))
        for pattern in (r"[^,;|\t]+", r"\S+(?: \S+)*", r"(?:[#%] )?\S+(?: ?[(\[][^)\]]*[)\]])?"):
            names = [
                found[0] for found in re.finditer(pattern, self._header.lstrip("# ")) if found[0].strip()
            ]
            names = names[:-1] if trailing else names
            if len(names) - self._width in (0, bool(cell.row.name)):
                return names[-place]
        start, end = cell.field.start, cell.field.end
        return " ".join(
            w[0] for w in re.finditer(r"\S+", self._header) if w.start() < end and start < w.end()
        )


def _precision(field: Field) -> float:
    """Equal for numbers that one format printed."""
    return 0.0 if "e" in field.number.lower() else resolution(field.number)
