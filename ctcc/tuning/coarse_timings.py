"""Timings that happened not to vary between runs of the baseline: in lines, and in tables of timers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise

from ctcc.tuning.expected_line import ExpectedLine
from ctcc.tuning.fields import CLOCK_WORDS, RATE, SIMULATED_WORDS, Field, resolution, seconds_in, shape_of

_NEAR_AN_END = 200  # lines, where any figure that is written as a time may be one
_UNDER_A_TITLE = 100
_MOST_LINES = 20_000
_LONGEST_LINE = 1000
_MENTIONS_TIME = re.compile(r"tim[ei]|sec|wall|cpu|elapsed|took|duration|profil|\d ?[muµμn]?s\b|min", re.I)
_STEPPING = re.compile(r"(?<![a-z])(?:(?:time)?steps?|cycles?|iter\w*|dt|cfl)(?![a-z])", re.IGNORECASE)
_BARE_TIME = re.compile(r"(?:^|[^a-z\s_-])\s*time\W*$", re.IGNORECASE)
_MOST_TICKS_OF_A_BARE_TIME = 999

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


def lines_to_examine(texts: Sequence[str], varying: Iterable[int]) -> list[int]:
    """Splitting a line into fields is slow, and most outputs have no timing in most lines."""
    chosen = set(varying)
    if chosen and len(texts) <= _MOST_LINES:
        chosen.update(range(len(texts)))
    for index in range(len(texts)):
        is_near = _is_near_an_end(index, texts)
        if not is_near and (len(chosen) > _MOST_LINES or len(texts) > 10 * _MOST_LINES):
            continue
        if _MENTIONS_TIME.search(text := texts[index][:_LONGEST_LINE]):
            heads = TITLE.search(text) or CLOCK_WORDS.search(text)
            chosen.update(range(index, min(len(texts), index + (_UNDER_A_TITLE if heads else is_near))))
    if chosen:  # for the rates that follow from a timing
        chosen.update(range(min(len(texts), _NEAR_AN_END)), range(len(texts))[-_NEAR_AN_END:])
    return [index for index in chosen if len(texts[index]) < _LONGEST_LINE]


def free_coarse_timings(lines: Mapping[int, ExpectedLine], texts: Sequence[str], run_seconds: float) -> None:
    """And the shares and rates that a program derives from its timings."""
    series: dict[tuple[str, int], list[tuple[int, ExpectedLine]]] = defaultdict(list)
    has_a_clock = False
    for number, line in sorted(lines.items()):
        for index, field in enumerate(line.fields):
            if field.kind == "clock" and field.names_a_clock and _seconds_on(field) <= 1.2 * run_seconds + 1:
                line.free_timing(index)
            if field.number and field.seconds_per_unit is not None:
                series[shape_of(line.text), index].append((number, line))
                has_a_clock |= index in line.seen_to_vary
    for (_, index), members in series.items():
        alike = [line for _, line in members if index < len(line.fields)]
        is_seen = any(index in line.seen_to_vary for line in alike)
        if not is_seen and _is_simulated(alike, index, has_a_clock):
            continue
        for number, line in members:
            field = line.fields[index]
            is_placed = is_seen or field.names_a_clock or _may_hold_timings(number, texts)
            if is_placed and field.could_be_coarse_timing(run_seconds):
                line.free_timing(index)
    free_timer_cells(lines, texts, run_seconds)
    if any(line.timings for line in lines.values()):
        for number, line in lines.items():
            _free_derived(line, line.varies or _may_hold_timings(number, texts))


def _seconds_on(clock: Field) -> float:
    parts = reversed(re.findall(r"[\d.]+", clock.text))
    return sum(float(part) * 60.0**place for place, part in enumerate(islice(parts, 4)))


def _is_simulated(alike: list[ExpectedLine], index: int, has_a_clock: bool) -> bool:
    """Of a time in lines of one shape, none of which was seen to vary."""
    fields = [line.fields[index] for line in alike]
    first, values = fields[0], [float(field.number) for field in fields]
    if first.is_simulated or first.names_a_clock:
        return first.is_simulated
    if len(values) > 1 and len(set(values)) == 1:
        return False
    if len(values) > 2 and all(earlier < later for earlier, later in pairwise(values)):
        return True
    if _STEPPING.search(alike[0].text) and first.kind == "number":
        return True
    # A program's real clock has shown itself, or one so fine would have.
    return _is_bare(first) and (has_a_clock or first.ticks > _MOST_TICKS_OF_A_BARE_TIME)


def _is_bare(field: Field) -> bool:
    """`time = 0.02`, where `setup time = 0.02` would name what was timed."""
    return bool(_BARE_TIME.search(field.label))


def _free_derived(line: ExpectedLine, with_rates: bool) -> None:
    for index, field in enumerate(line.fields):
        if not field.number or index in line.free:
            continue
        follows_a_timing = index - 2 in line.timings and line.fields[index - 1].text == "("
        if (with_rates and field.is_rate) or (
            follows_a_timing and line.text[field.end :].lstrip()[:1] == "%"
        ):
            line.free_timing(index)


def _is_near_an_end(index: int, texts: Sequence[str]) -> bool:
    return min(index, len(texts) - 1 - index) < _NEAR_AN_END


def _may_hold_timings(index: int, texts: Sequence[str]) -> bool:
    above = (texts[i][:_LONGEST_LINE] for i in range(index, -1, -1))
    return _is_near_an_end(index, texts) or any(map(TITLE.search, islice(above, 5)))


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
