"""Chooses among the steps that reorder a nest before its loops get lanes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from importlib import import_module
from math import inf

from msgspec.structs import replace

from ctcc.loops.build import Build
from ctcc.loops.choose import Choice, Chooser
from ctcc.loops.ir import Nest, Refusal
from ctcc.loops.schedule import Schedule, Step

# Modules of `transforms`. A step tests its own legality, and the count of cycles says whether it gains.
REORDERINGS = ("reorder", "fuse", "reverse")
_PROPOSALS: list[Callable[[Nest], Iterable[Step]]] = [
    import_module(f"ctcc.loops.transforms.{name}").proposals for name in REORDERINGS
]
_PRICE_OF_A_STEP = 1.1
_MOST_STEPS = 3


def reordered(nest: Nest, build: Build, jam_lanes: tuple[int, ...], best: Choice | None) -> Choice | None:
    """`best` is for the source's order. Each round adds the step that gains most."""
    taken: tuple[Step, ...] = ()
    for _ in range(_MOST_STEPS):
        to_beat, following = best.cycles / _PRICE_OF_A_STEP if best else inf, None
        for step in (step for proposals in _PROPOSALS for step in proposals(nest)):
            try:
                other = Chooser(changed := step.apply(nest), build, jam_lanes).choose(to_beat)
            except Refusal:
                continue
            if other:
                best = replace(other, schedule=Schedule((*taken, step, *other.schedule.steps)))
                to_beat, following = other.cycles, (changed, (*taken, step))
        if following is None:
            break
        nest, taken = following
    return best
