"""The directives that a search may put on hot loops and on the loops around them."""

from collections.abc import Iterator

from ctcc.driver.job import Job
from ctcc.program.jam.candidates import can_gain, enclosing, useful_lanes
from ctcc.program.jam.rewrite import trial_jams
from ctcc.program.loops import Loop
from ctcc.toolchains.knobs import LOOP_KNOBS, Settings, loop_knob
from ctcc.tuners.hot_loops import HotLoop

# For a loop that takes all the time.
_WEIGHT = 1.5
_JAM_WEIGHT = 4.0
_JAM_BASE: Settings = {"level": "3", "target": "full", "vector_width": "512", "math_errors": "off"}


def loop_choices(job: Job, hot: list[HotLoop]) -> list[tuple[str, str, float]]:
    """Each directive's knob, value and weight."""
    choices = []
    for unit, index, found in _places(job, hot):
        loops = job.loops(unit)
        for kind, values in LOOP_KNOBS.items():
            if kind in job.invocation.user_knobs or not job.speller.directive(kind, values[0]):
                continue
            if kind == "guarded_jam":
                places, weight = _jammable_around(job, unit, index), _JAM_WEIGHT
                values = _lanes(loops[index])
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


def jam_seeds(job: Job, hot: list[HotLoop]) -> list[Settings]:
    """Every hot nest jammed at once: at the nearest loop that qualifies, then at the farthest."""
    nests = [
        (unit, around, lanes)
        for unit, index, _ in _places(job, hot)
        if (lanes := _lanes(job.loops(unit)[index])) and (around := _jammable_around(job, unit, index))
    ]
    base = _JAM_BASE | {"compiler": job.compiler.name}
    return [
        base
        | {
            loop_knob(unit, around[level], "guarded_jam"): wanted if wanted in lanes else lanes[-1]
            for unit, around, lanes in nests
        }
        for wanted, level in (("8", 0), ("8", -1), ("16", 0), ("4", 0))
        if nests
    ]


def _lanes(innermost: Loop) -> tuple[str, ...]:
    return tuple(map(str, useful_lanes(innermost)))


def _places(job: Job, hot: list[HotLoop]) -> Iterator[tuple[int, int, HotLoop]]:
    """Each hot loop's unit and index, which can differ between compilers."""
    by_key = {each.loop.key: each for each in hot}
    for unit in range(len(job.units)) if hot else ():
        for index, loop in enumerate(job.loops(unit)):
            if loop.key in by_key:
                yield unit, index, by_key[loop.key]


def _jammable_around(job: Job, unit: int, index: int) -> list[int]:
    """Nearest first."""
    if not job.may_jam():
        return []
    loops = job.loops(unit)
    around = enclosing(loops, loops[index])
    source = job.units[unit]
    jams = trial_jams(source.preprocessed(), source.source.language, [loops[place].key for place in around])
    keys = {jam.key for jam in jams if can_gain(loops[index], jam.nest)}
    return [place for place in around if loops[place].key in keys]
