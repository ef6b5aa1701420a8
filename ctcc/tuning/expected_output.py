"""What one output of a right run looks like, learnt from runs of the baseline."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ctcc.errors import CtccError
from ctcc.tuning.expected_line import ExpectedLine
from ctcc.tuning.fields import plainly_agree
from ctcc.tuning.processes import KEPT_BYTES

REMEDY = "give --check CMD to judge a run, or --ignore REGEX for the text that may vary"
_TIMINGS_WITHIN = 200  # lines from either end, where a timing that never varied is looked for
_MOST_VARYING_LINES = 10_000
_MOST_NOTES = 3


@dataclass(frozen=True)
class Output:
    content: bytes  # the first KEPT_BYTES
    rest: str = ""  # a digest of the rest


class ExpectedOutput:
    def __init__(
        self, name: str, first: Output, ignored: Sequence[re.Pattern[str]], tolerance: float | None
    ) -> None:
        self.name = name
        self._first, self._ignored, self._tolerance = first, ignored, tolerance
        self._is_text = b"\0" not in first.content
        self._lines = self._split(first) if self._is_text else []
        self._loose: dict[int, ExpectedLine] = {}
        self._accepted: set[bytes] = set()
        self._reported: set[int] = set()

    def difference(self, output: Output) -> str | None:
        """In words; None if this output is right."""
        if output == self._first:
            return None
        if output.rest != self._first.rest:
            return f"{self.name} differs beyond its first {KEPT_BYTES >> 20} MiB"
        if not self._is_text:
            return f"{self.name} differs"
        digest = hashlib.sha256(output.content).digest()
        if digest in self._accepted:
            return None
        lines = self._split(output)
        for index, (ours, theirs) in enumerate(zip(self._lines, lines, strict=False)):
            if ours != theirs and not self._matches(index, theirs):
                return f"{self.name} has {_quote(theirs, ours)} where the baseline has {_quote(ours, theirs)}"
        if len(lines) != len(self._lines):
            return f"{self.name} has {len(lines)} lines where the baseline has {len(self._lines)}"
        self._accepted.add(digest)
        return None

    def learn(self, output: Output) -> None:
        """Allow what differs in this other run of the baseline. CtccError, and no change, if we cannot."""
        if (difference := self.difference(output)) is None:
            return
        unstable = f"the baseline's output changes from run to run ({difference}); "
        lines = self._split(output)
        if not self._is_text or output.rest != self._first.rest or len(lines) != len(self._lines):
            raise CtccError(unstable + REMEDY)
        changed = {}
        for index, (ours, theirs) in enumerate(zip(self._lines, lines, strict=True)):
            if ours == theirs or self._matches(index, theirs):
                continue
            line = self._line(index)
            if line.rounds_differently(theirs):
                raise CtccError(
                    f"the baseline rounds differently from run to run ({_quote(ours, theirs)}, then "
                    f"{_quote(theirs, ours)}), as parallel sums do; give --tolerance 1e-4, or --check CMD"
                )
            changed[index] = line
            if len(changed) > _MOST_VARYING_LINES:
                raise CtccError(unstable + REMEDY)
        for index, line in changed.items():
            line.widen(lines[index])
            if line.varies:
                self._loose[index] = line

    def allow_coarse_timings(self, run_seconds: float) -> None:
        """Free timings that happened not to vary, and the rates that a program derives from its timings."""
        count = len(self._lines)
        ends = {*range(min(count, _TIMINGS_WITHIN)), *range(max(0, count - _TIMINGS_WITHIN), count)}
        lines = {i: self._line(i) for i in ends if len(self._lines[i]) < 1000} | self._loose
        for line in lines.values():
            line.free_where(lambda field: field.could_be_coarse_timing(run_seconds))
        if any(field.looks_timed for line in lines.values() for field in line.free_fields):
            for line in lines.values():
                line.free_where(lambda field: field.is_rate)
        self._loose = {index: line for index, line in lines.items() if line.varies}

    @property
    def varies(self) -> bool:
        return bool(self._loose)

    @property
    def has_something_stable(self) -> bool:
        return not self._is_text or any(
            self._loose[index].keeps_a_result if index in self._loose else line.strip()
            for index, line in enumerate(self._lines)
        )

    @property
    def has_a_stable_number(self) -> bool:
        return not self._is_text or any(
            self._loose[index].keeps_a_result if index in self._loose else re.search(r"\d", line)
            for index, line in enumerate(self._lines)
        )

    def take_notes(self) -> list[str]:
        """What is not compared, in words, each line once."""
        fresh = sorted(self._loose.keys() - self._reported)
        self._reported.update(fresh)
        notes = []
        for index in fresh[:_MOST_NOTES]:
            free = self._loose[index].free_fields
            what = (
                "a timing" if free and all(field.looks_timed for field in free) else "it varies between runs"
            )
            parts = ", ".join(_quote(field.text) for field in free[:4]) or "added text"
            notes.append(f"Not comparing {parts} in {_quote(self._lines[index])} of {self.name} ({what}).")
        if len(fresh) > _MOST_NOTES:
            notes.append(f"Parts of {len(fresh) - _MOST_NOTES} more lines of {self.name} are not compared.")
        return notes

    def _matches(self, index: int, text: str) -> bool:
        if self._tolerance is not None and plainly_agree(self._lines[index], text, self._tolerance):
            return True
        return self._line(index).matches(text)

    def _line(self, index: int) -> ExpectedLine:
        return self._loose.get(index) or ExpectedLine(self._lines[index], self._tolerance)

    def _split(self, output: Output) -> list[str]:
        text = output.content.decode(errors="surrogateescape")
        for pattern in self._ignored:
            text = pattern.sub("\0", text)
        # A line that is ignored as a whole may also come and go.
        return [
            line.replace("\0", "") for line in text.split("\n") if "\0" not in line or line.strip("\0 \t\r")
        ]


def _quote(text: str, other: str = "") -> str:
    """A short piece of `text`, from just before it parts from `other`."""
    if len(text) > 80:
        common = next((i for i, (a, b) in enumerate(zip(text, other, strict=False)) if a != b), 0)
        start = max(0, common - 30)
        text = ("…" if start else "") + text[start : start + 70] + "…"
    return repr(text)
