"""The loops that run most, from coverage counts, and the directives that a search may put on them."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ctcc.driver.job import Job
from ctcc.driver.nests import study
from ctcc.program.loops import SourceLoop
from ctcc.searching.summary import LoopSummary
from ctcc.toolchains.knobs import LOOP_KNOBS, loop_knob
from ctcc.tuners.vector_remarks import remarks_in

MOST_LOOPS = 3
LEAST_SHARE = 0.08
_COUNT_LINE = re.compile(r"^ *(-|\d+)\*?: *(\d+):(.*)", re.MULTILINE)

Line = tuple[str, int]
# For a loop that takes all the time.
_WEIGHT = 1.5
_JAM_WEIGHT = 2.0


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
