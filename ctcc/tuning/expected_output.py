"""What one output of a right run looks like, learnt from runs of the baseline."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ctcc.errors import CtccError
from ctcc.tuning.banners import is_about_the_build, is_banner, without_banner
from ctcc.tuning.coarse_timings import free_coarse_timings, lines_to_examine
from ctcc.tuning.expected_line import LARGEST_RESIDUAL, ExpectedLine, Tolerance, option_that_accepts
from ctcc.tuning.fields import shape_of
from ctcc.tuning.results import NOT_COMPARING

REMEDY = "give --check CMD to judge a run, or --ignore REGEX for the text that may vary"
_BANNERS_WITHIN = 50  # lines from either end. Elsewhere one is found when it first differs.
_MOST_VARYING_LINES = 10_000
_MOST_VARYING_SHAPES = 20
_MOST_NOTES = 8
_MOST_RANGES = 20
_PROGRESS = re.compile(
    r"wall|elapsed|progress|remaining|\beta\b|heartbeat|# ?% ?(?:done|complete)", re.IGNORECASE
)


@dataclass(frozen=True)
class Output:
    content: bytes  # as much as is kept
    rest: str = ""  # a digest of the rest


class Unstable(CtccError):
    """Runs of the baseline differ in more than some fields."""


class ExpectedOutput:
    def __init__(
        self,
        name: str,
        first: Output,
        ignored: Sequence[re.Pattern[str]],
        tolerance: Tolerance | None,
        passing: frozenset[str] = frozenset(),
    ) -> None:
        """Lines of the shapes in `passing` come and go, as reports of progress do."""
        self.name = name
        self._first, self._ignored, self._tolerance, self._passing = first, ignored, tolerance, passing
        self.is_text = b"\0" not in first.content
        self._lines = self._split(first) if self.is_text else []
        self._loose: dict[int, ExpectedLine] = {}
        count = len(self._lines)
        ends = {*range(min(count, _BANNERS_WITHIN)), *range(max(0, count - _BANNERS_WITHIN), count)}
        self._banners = {index for index in ends if is_banner(self._lines[index])}
        self._accepted: set[bytes] = set()
        self._reported: dict[int, int] = {}  # for each line, how many free fields the user knows of

    def difference(self, output: Output) -> str | None:
        """In words, with the option that would accept it; None if this output is right."""
        if output == self._first:
            return None
        if output.rest != self._first.rest:
            return f"{self.name} differs in the part that is too long to compare line by line"
        if not self.is_text:
            return f"{self.name} differs at byte {_first_difference(self._first.content, output.content)}"
        digest = hashlib.sha256(output.content).digest()
        if digest in self._accepted:
            return None
        lines = self._split(output)
        for index, (ours, theirs) in enumerate(zip(self._lines, lines, strict=False)):
            if ours != theirs and not self._matches(index, theirs):
                option = option_that_accepts(self._line(index).differing(theirs))
                return (
                    f"{self.name} has {_quote(theirs, ours)} where the baseline has {_quote(ours, theirs)}"
                    + (f"; {option} would accept that" if option else "")
                )
        if len(lines) != len(self._lines):
            return f"{self.name} has {len(lines)} lines where the baseline has {len(self._lines)}"
        self._accepted.add(digest)
        return None

    def learn(self, output: Output) -> None:
        """Allow what differs in this other run of the baseline. CtccError, and no change, if we cannot."""
        if (difference := self.difference(output)) is None:
            return
        unstable = Unstable(f"the baseline's output changes from run to run ({difference}); {REMEDY}")
        lines = self._split(output)
        if not self.is_text or output.rest != self._first.rest or len(lines) != len(self._lines):
            raise unstable
        changed = {}
        for index, (ours, theirs) in enumerate(zip(self._lines, lines, strict=True)):
            if ours == theirs or self._matches(index, theirs):
                continue
            line = self._line(index)
            if line.rounds_differently(theirs):
                raise CtccError(
                    f"the baseline rounds differently from run to run ({_quote(ours, theirs)}, then "
                    f"{_quote(theirs, ours)}, in {self.name}), as parallel sums do; "
                    "give --tolerance 1e-4, or --check CMD"
                )
            changed[index] = line
            if len(changed) > _MOST_VARYING_LINES:
                raise unstable
        for index, line in changed.items():
            line.widen(lines[index])
            if line.varies:
                self._loose[index] = line

    def without_passing_lines(self, output: Output) -> "ExpectedOutput | None":
        """Afresh, less the reports of progress of which this other run of the baseline has more or fewer."""
        ours, theirs = (Counter(map(shape_of, lines)) for lines in (self._lines, self._split(output)))
        passing = self._passing | {shape for shape in ours | theirs if ours[shape] != theirs[shape]}
        if not self.is_text or passing == self._passing or len(passing) > _MOST_VARYING_SHAPES:
            return None
        if not all(map(_PROGRESS.search, passing)):
            return None
        return ExpectedOutput(self.name, self._first, self._ignored, self._tolerance, passing)

    def allow_coarse_timings(self, run_seconds: float) -> None:
        """Free timings that happened not to vary, and the rates that a program derives from its timings."""
        lines = {index: self._line(index) for index in lines_to_examine(self._lines, self._loose)}
        free_coarse_timings(lines, self._lines, run_seconds)
        self._loose |= {index: line for index, line in lines.items() if line.varies}

    @property
    def varies(self) -> bool:
        return bool(self._loose or self._passing)

    @property
    def has_something_stable(self) -> bool:
        return self._keeps(r"\S")

    @property
    def has_a_stable_number(self) -> bool:
        return self._keeps(r"\d")

    def take_notes(self) -> list[str]:
        """What is not compared, in words, each line once."""
        counts = dict.fromkeys(self._banners, 0) | {i: len(line.free) for i, line in self._loose.items()}
        fresh = sorted(index for index, count in counts.items() if self._reported.get(index) != count)
        self._reported = counts
        notes = [
            f"{NOT_COMPARING} lines like {_quote(shape)} of {self.name} (they come and go)."
            for shape in sorted(self._passing)
        ]
        notes += map(self._note, fresh[:_MOST_NOTES])
        if more := fresh[_MOST_NOTES:]:
            notes.append(
                f"{NOT_COMPARING} such parts of {len(more)} more lines of {self.name}{self._at(more)}."
            )
        return notes

    def _note(self, index: int) -> str:
        text, line = self._lines[index], self._loose.get(index)
        if line is None:
            what = "the compiler, flags or date" if is_about_the_build(text) else "the date"
            return f"{NOT_COMPARING} {what} in {_quote(text)} of {self.name} (a banner)."
        free = line.free_fields
        why = "a timing" if free and line.free <= line.timings else "it varies between runs"
        why += f"; a residual has to stay below {LARGEST_RESIDUAL:g}" if line.has_a_free_residual else ""
        parts = ", ".join(_quote(field.text) for field in free[:8]) + ", …" * (len(free) > 8)
        return f"{NOT_COMPARING} {parts or 'added text'} in {_quote(text)} of {self.name} ({why})."

    def _at(self, indices: list[int]) -> str:
        """Their numbers, unless lines that were taken out would make those wrong."""
        if self._first.rest or len(self._lines) != self._first.content.count(b"\n") + 1:
            return ""
        ranges: list[list[int]] = []
        for number in (index + 1 for index in indices):
            if ranges and ranges[-1][1] == number - 1:
                ranges[-1][1] = number
            else:
                ranges.append([number, number])
        listed = ["–".join(map(str, dict.fromkeys(ends))) for ends in ranges[:_MOST_RANGES]]
        return f": {', '.join(listed)}" + ", …" * (len(ranges) > _MOST_RANGES)

    def _keeps(self, pattern: str) -> bool:
        def keeps(index: int, text: str) -> bool:
            if index in self._loose:
                return self._loose[index].keeps_a_result
            if index in self._banners:
                return bool(re.search(r"\d", without_banner(text, is_about_the_build(text))))
            return bool(re.search(pattern, text))

        return not self.is_text or any(keeps(index, text) for index, text in enumerate(self._lines))

    def _matches(self, index: int, text: str) -> bool:
        if self._tolerance is not None and self._tolerance.allows_row(self._lines[index], text):
            return True
        line = self._line(index)
        if line.matches(text):
            return True
        if not (is_banner(line.text) or is_about_the_build(text)) or not line.matches_but_for_banner(text):
            return False
        self._banners.add(index)
        return True

    def _line(self, index: int) -> ExpectedLine:
        return self._loose.get(index) or ExpectedLine(self._lines[index], self._tolerance)

    def _split(self, output: Output) -> list[str]:
        text = output.content.decode(errors="surrogateescape")
        for pattern in self._ignored:
            text = pattern.sub("\0", text)
        # A line that is ignored as a whole may also come and go.
        lines = [
            line.replace("\0", "") for line in text.split("\n") if "\0" not in line or line.strip("\0 \t\r")
        ]
        return [line for line in lines if shape_of(line) not in self._passing] if self._passing else lines


def _first_difference(ours: bytes, theirs: bytes) -> int:
    """By halving, since comparing slices is fast and a loop over bytes is not."""
    low, high = 0, min(len(ours), len(theirs))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if ours[low:middle] == theirs[low:middle] else (low, middle - 1)
    return low


def _quote(text: str, other: str = "") -> str:
    """A short piece of `text`, from just before it parts from `other`."""
    if len(text) > 80:
        common = next((i for i, (a, b) in enumerate(zip(text, other, strict=False)) if a != b), 0)
        start = max(0, common - 30)
        text = ("…" if start else "") + text[start : start + 70] + "…"
    return repr(text)
