"""Timings that happened not to vary between runs of the baseline, as against simulated times."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, pairwise

from ctcc.tuning.expected_line import ExpectedLine
from ctcc.tuning.fields import CLOCK_WORDS, Field, shape_of
from ctcc.tuning.timer_tables import TITLE, free_timer_cells

_NEAR_AN_END = 200  # lines, where any figure that is written as a time may be one
_UNDER_A_TITLE = 100
_MOST_LINES = 20_000
_LONGEST_LINE = 1000
_MENTIONS_TIME = re.compile(r"tim[ei]|sec|wall|cpu|elapsed|took|duration|profil|\d ?[muµμn]?s\b|min", re.I)
_STEPPING = re.compile(r"(?<![a-z])(?:(?:time)?steps?|cycles?|iter\w*|dt|cfl)(?![a-z])", re.IGNORECASE)
_BARE_TIME = re.compile(r"(?:^|[^a-z\s_-])\s*time\W*$", re.IGNORECASE)
_MOST_TICKS_OF_A_BARE_TIME = 999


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
