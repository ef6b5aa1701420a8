"""Chooses the order of a nest's loops: which to interchange, and which to tile."""

from __future__ import annotations

from dataclasses import replace

from ctcc.loops.build import Build
from ctcc.loops.choose import Choice, Chooser
from ctcc.loops.cost import trips
from ctcc.loops.ir import Loop, Nest, Refusal
from ctcc.loops.schedule import Schedule
from ctcc.loops.transforms.reorder import Interchange, Tile, sole_inner
from ctcc.loops.transforms.vectorise import Vectorise
from ctcc.loops.walk import elements, loops, names_in

_PRICE_OF_INTERCHANGE = 1.1
# A strip this wide of a matrix with some thousand rows fits a second-level cache.
_STRIP_BYTES = 256
_FITS_THE_CACHE = 256 << 10


def interchanged(nest: Nest, build: Build, jam_lanes: tuple[int, ...], best: Choice | None) -> Choice | None:
    """`best` is for the source's order."""
    for loop in loops(nest.body):
        if not (loop.origin and (inner := sole_inner(loop)) and inner.origin) or loops(inner.body):
            continue
        step = Interchange(loop.origin, inner.origin)
        try:
            other = Chooser(step.apply(nest), build, jam_lanes).choose()
        except Refusal:
            continue
        if other and (best is None or other.cycles * _PRICE_OF_INTERCHANGE < best.cycles):
            best = replace(other, schedule=Schedule((step, *other.schedule.steps)))
    return best


def in_order(nest: Nest, schedule: Schedule) -> Nest:
    for step in schedule.steps:
        nest = step.apply(nest) if isinstance(step, Interchange) else nest
    return nest


def tiled(nest: Nest, choice: Choice | None) -> Choice | None:
    """Where each iteration of the outermost loop reads one matrix again, as in a product."""
    if choice is None:
        return None
    root = loops(in_order(nest, choice.schedule).body)[0]
    inner, steps = sole_inner(root), choice.schedule.steps
    if not (
        root.origin
        and inner
        and inner.origin
        and any(isinstance(each, Vectorise) and each.loop == inner.origin for each in steps)
    ):
        return choice
    if not (size := _size_of_shared(root, inner)):
        return choice
    first = sum(isinstance(each, Interchange) for each in steps)
    schedule = Schedule(
        (*steps[:first], Tile(root.origin, inner.origin, _STRIP_BYTES // size), *steps[first:])
    )
    try:
        return Choice(schedule, schedule.apply(nest), choice.cycles)
    except Refusal:
        return choice


def _size_of_shared(root: Loop, inner: Loop) -> int:
    """Of an element of that matrix, or 0 if there is none that might outgrow the cache."""
    for element, path in elements(inner.body):
        names = names_in(element)
        if path and root.counter not in names and {inner.counter, path[-1].counter} <= names:
            is_known = inner.trips is not None and path[-1].trips is not None
            if not is_known or trips(inner) * trips(path[-1]) * element.type.size > _FITS_THE_CACHE:
                return element.type.size
    return 0
