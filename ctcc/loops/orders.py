"""Chooses whether to interchange an innermost loop with the loop around it."""

from __future__ import annotations

from dataclasses import replace

from ctcc.loops.build import Build
from ctcc.loops.choose import Choice, Chooser
from ctcc.loops.ir import Nest, Refusal
from ctcc.loops.schedule import Schedule
from ctcc.loops.transforms.reorder import Interchange, sole_inner
from ctcc.loops.walk import loops

_PRICE_OF_INTERCHANGE = 1.1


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
