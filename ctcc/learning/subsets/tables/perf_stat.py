"""The output of `perf stat -x`, which has one line for each event, as a table with one column for each.

A line's fields are: [time stamp] [CPU, core or socket [its CPUs]] value unit event [cgroup] [variance]
run-time percentage [metric unit]. Nothing is quoted, though an event's name may hold commas.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ctcc.errors import CtccError
from ctcc.learning.subsets.tables.table import MAX_CELLS, FileRow

_RUN_STARTS = "# started on"
_VALUE = re.compile(r"\d[\d.,]*|<not (counted|supported)>")
_TIME_STAMP = re.compile(r"\d+[.,]\d+")
_MOST_LABELS = 3


class Count(NamedTuple):
    labels: tuple[str, ...]  # the fields before the value
    event: str
    value: str
    rest: list[str]

    @property
    def time(self) -> str | None:
        return self.labels[0] if self.labels and _TIME_STAMP.fullmatch(self.labels[0]) else None


def is_perf_stat(rows: list[FileRow]) -> bool:
    """Any other table has column names before its first numbers."""
    for row in rows:
        if not row.is_comment and any(map(_VALUE.fullmatch, row.cells)) and row.filled > 1:
            return _count(row) is not None
        if not row.is_comment and row.filled > 2:
            break
    return False


def events_and_runs(source: str, rows: list[FileRow], notes: list[str]) -> tuple[list[str], list[FileRow]]:
    """One row for each run or interval, and within it for each CPU that was counted on its own."""
    found: list[tuple[int, dict[str, str]]] = []
    for run in _runs(source, rows, notes):
        by_labels: dict[tuple[str, ...], tuple[int, dict[str, str]]] = {}
        uses: Counter[tuple[tuple[str, ...], str]] = Counter()
        for line, count in run:
            uses[count.labels, count.event] += 1
            use = uses[count.labels, count.event]
            name = count.event if use == 1 else f"{count.event} ({use})"
            by_labels.setdefault(count.labels, (line, {}))[1][name] = count.value
        found += by_labels.values()
    events = list(dict.fromkeys(event for _, values in found for event in values))
    if len(found) < 2:
        raise CtccError(
            f"{source} holds one run of perf stat, and at least two are needed. Add runs with --append, or "
            "count intervals with -I; -r prints only the mean."
        )
    if len(events) * len(found) > MAX_CELLS:
        raise CtccError(f"{source} makes a table of more than {MAX_CELLS:,} cells. Give fewer runs.")
    return events, [FileRow(line, [values.get(event, "") for event in events]) for line, values in found]


def _runs(source: str, rows: list[FileRow], notes: list[str]) -> Iterator[list[tuple[int, Count]]]:
    # Only with -o does perf mark each run. Otherwise a new one shows in an event that comes again.
    marked = sum(row.cells[0].startswith(_RUN_STARTS) for row in rows) > 1
    run: list[tuple[int, Count]] = []
    seen: set[tuple[tuple[str, ...], str]] = set()
    strays = []
    for row in rows:
        count = None if row.is_comment else _count(row)
        if count is None:
            if row.cells[0].startswith(_RUN_STARTS):
                yield run
                run, seen = [], set()
            elif not row.is_comment and "" not in row.cells[:3]:  # not a further metric of the line above
                strays.append(row.line)
        elif "summary" not in count.labels:
            _refuse_split_decimals(source, row.line, count)
            again = not marked and not count.time and (count.labels, count.event) in seen
            if run and (again or count.time != run[-1][1].time):
                yield run
                run, seen = [], set()
            run.append((row.line, count))
            seen.add((count.labels, count.event))
    yield run
    if strays:
        notes.append(f"Lines that are not perf's counts: {len(strays)} skipped, from line {strays[0]}.")


def _count(row: FileRow) -> Count | None:
    for start in range(min(_MOST_LABELS + 2, len(row.cells) - 2)):
        value, unit, event, *rest = row.cells[start:]
        if _VALUE.fullmatch(value) and event and not any(map(_VALUE.fullmatch, (unit, event))):
            while event.count("/") == 1 and rest:  # cpu/event=0x3c,umask=1/
                event += f",{rest.pop(0)}"
            if rest and rest[0] and not rest[0][0].isdigit():
                event += f" in {rest.pop(0)}"
            timed = any(map(str.isdigit, rest[:3]))
            return Count(tuple(row.cells[:start]), event, value, rest) if timed or not unit else None
    return None


def _refuse_split_decimals(source: str, line: int, count: Count) -> None:
    if ["100", "00"] in (count.rest[index : index + 2] for index in range(1, 4)):
        raise CtccError(
            f"{source}:{line}: perf wrote decimal commas between commas, so the values cannot be told apart. "
            "Run it again with LC_ALL=C, or with -x ';'."
        )
