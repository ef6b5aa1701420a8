"""The directives that a search may put on hot loops and on the loops around them."""

from collections.abc import Iterator

from ctcc.driver.job import Job
from ctcc.driver.nests import study
from ctcc.toolchains.knobs import LOOP_KNOBS, loop_knob
from ctcc.tuners.hot_loops import HotLoop

# For a loop that takes all the time.
_WEIGHT = 1.5
_JAM_WEIGHT = 2.0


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
