"""The loops that run most, the directives that a search may put on them, and the compilers' remarks."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ctcc.driver.job import Job
from ctcc.driver.nests import study
from ctcc.program.lexical import closing_parenthesis
from ctcc.program.loops import SourceLoop
from ctcc.program.source import Preprocessed
from ctcc.searching.summary import LoopSummary
from ctcc.toolchains.knobs import LOOP_KNOBS, loop_knob

MOST_LOOPS = 3
LEAST_SHARE = 0.08
_COUNT_LINE = re.compile(r"^ *(-|\d+)\*?: *(\d+):(.*)", re.MULTILINE)

Line = tuple[str, int]
# For a loop that takes all the time.
_WEIGHT = 1.5
_JAM_WEIGHT = 2.0

_REMARK = re.compile(
    r"^(.+?):(\d+):\d+: (?:remark|optimized|missed): +(.*?)(?: \[-R[^\]]*\])?$", re.MULTILINE
)
_VECTORISED = ("loop vectorized", "vectorized loop")
_GCC_VERDICT, _CLANG_VERDICT = "couldn't vectorize loop", "loop not vectorized"
_ABOUT_OUTER_LOOPS = re.compile(r"nested loops|inner loops|outer.loop|inner.loop")
_BLOCK_OR_END = re.compile(rb"[{;]")
_PREFIX = re.compile(r"^(loop )?not vectorized: *")


@dataclass(frozen=True)
class HotLoop:
    loop: SourceLoop
    share: float  # of all innermost loops' iterations, weighted by the size of their bodies
    remarks: tuple[str, ...] = ()

    @property
    def cannot_be_vectorised(self) -> bool:
        """A hint overrules clang's view of the cost, but none of its other reasons."""
        return any("not vectorized:" in remark for remark in self.remarks)

    def summary(self, directives: list[str]) -> LoopSummary:
        return {
            "file": self.loop.file,
            "line": self.loop.line,
            "function": self.loop.function,
            "share": self.share,
            "remarks": list(self.remarks),
            "directives": directives,
        }


def hottest_loops(job: Job, counts: Counter[Line]) -> list[HotLoop]:
    loops = {loop.key: loop for unit in range(len(job.units)) for loop in job.loops(unit) if loop.innermost}
    heat = {
        key: counts[os.path.realpath(loop.file), loop.line] * _body_size(loop) for key, loop in loops.items()
    }
    total = sum(heat.values())
    hottest = sorted(heat, key=lambda key: -heat[key])[:MOST_LOOPS]
    return [HotLoop(loops[key], heat[key] / total) for key in hottest if heat[key] > LEAST_SHARE * total]


def read_counts(listing: str) -> Counter[Line]:
    """From gcov's annotated sources. A template's total comes before the counts of its instances."""
    counts: Counter[Line] = Counter()
    file = ""
    for count, line, text in _COUNT_LINE.findall(listing):
        if line == "0" and text.startswith("Source:"):
            file = os.path.realpath(text.removeprefix("Source:"))
        elif count != "-":
            counts[file, int(line)] = max(counts[file, int(line)], int(count))
    return counts


def read_remarks(messages: str) -> dict[Line, list[str]]:
    remarks: dict[Line, list[str]] = {}
    for file, line, text in dict.fromkeys(remarks_in(messages)):
        remarks.setdefault((file, line), []).append(text)
    return remarks


def _body_size(loop: SourceLoop) -> float:
    return 1 + loop.features["operations"]


def loop_choices(job: Job, hot: list[HotLoop]) -> list[tuple[str, str, float]]:
    """Each directive's knob, value and weight."""
    choices = []
    for unit, index, found in _places(job, hot):
        loops = job.loops(unit)
        for kind, values in LOOP_KNOBS.items():
            if kind == "guarded_jam":
                places, weight = _jammable_around(job, unit, index), _JAM_WEIGHT
            elif kind in job.invocation.user_knobs or not job.speller.directive(kind, values[0]):
                continue
            else:
                place = loops[index].parent if kind == "unroll_jam" else index
                places = [place] if place is not None and loops[place].accepts_directive else []
                futile = kind in ("vector_width", "interleave") and found.cannot_be_vectorised
                weight = _WEIGHT * (0.1 if futile else 1)
            choices += [
                (loop_knob(unit, place, kind), value, weight * found.share)
                for place in places
                for value in values
            ]
    return choices


def _places(job: Job, hot: list[HotLoop]) -> Iterator[tuple[int, int, HotLoop]]:
    """Each hot loop's unit and index, which can differ between compilers."""
    by_key = {each.loop.key: each for each in hot}
    for unit in range(len(job.units)) if hot else ():
        for index, loop in enumerate(job.loops(unit)):
            if loop.key in by_key:
                yield unit, index, by_key[loop.key]


def _jammable_around(job: Job, unit: int, index: int) -> list[int]:
    """Nearest first."""
    loops = job.loops(unit)
    parent = loops[index].parent
    around = [] if parent is None else [each for each in (parent, loops[parent].parent) if each is not None]
    return [
        place
        for place in around
        if study(job, unit, {loop_knob(unit, place, "guarded_jam"): "4"}).predicts_a_gain()
    ]


def remarks_in(messages: str) -> list[tuple[str, int, str]]:
    """Each remark's file, line and text, in order."""
    return [(os.path.realpath(file), int(line), text) for file, line, text in _REMARK.findall(messages)]


def why_not_vectorised(loop: SourceLoop, source: Preprocessed, messages: str) -> str | None:
    """None if it was, if only in one of its inlined copies, or if the compiler does not say.

    Both compilers give a verdict at the loop's line and the reason at the line of the statement to blame:
    gcc the verdict first, clang the reason.
    """
    remarks, file = remarks_in(messages), os.path.realpath(loop.file)
    lines = _lines_of(loop, source)
    reasons = []
    for index, (path, line, text) in enumerate(remarks):
        if path != file or line not in lines:
            continue
        if text.startswith(_VECTORISED):
            return None
        if text == _GCC_VERDICT:
            reasons += [each[2] for each in remarks[index + 1 : index + 2] if each[2] != _GCC_VERDICT]
        elif text.startswith(f"{_CLANG_VERDICT}:") or "vectorization is not beneficial" in text:
            reasons.append(text)
        elif text.startswith(_CLANG_VERDICT) and remarks[index - 1][2].startswith(f"{_CLANG_VERDICT}:"):
            reasons.append(remarks[index - 1][2])
    return next((_PREFIX.sub("", text) for text in reasons if not _ABOUT_OUTER_LOOPS.search(text)), None)


def _lines_of(loop: SourceLoop, source: Preprocessed) -> range:
    """From the OpenMP directive that shares it out, where it may be reported, to the end of its body."""
    masked = source.masked
    start = next(offset for offset, _, key in source.loop_keywords() if key == loop.key)
    body = start if masked.startswith(b"do", start) else closing_parenthesis(masked, start)
    end = found.start() if (found := _BLOCK_OR_END.search(masked, body)) else body
    if masked.startswith(b"{", end):
        end += closing_parenthesis(masked[end:].translate(bytes.maketrans(b"{}", b"()")), 0)
    before = len(masked[:start].rstrip())
    first = next((pragma for pragma, _ in source.pragmas if before <= pragma < start), start)
    return range(source.place(first)[1], source.place(end)[1] + 1)
