"""What the IR says of single loops, whatever compiles them."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from ctypes import ArgumentError

from msgspec import Struct

from ctcc.loops.arrays import lay_out
from ctcc.loops.build import Build
from ctcc.loops.dependence import carried_stores
from ctcc.loops.guard import Guard
from ctcc.loops.ir import Nest, Refusal
from ctcc.loops.normalise import normalise
from ctcc.loops.read.function import Function, function_around
from ctcc.loops.read.head import LOOPS
from ctcc.loops.read.statements import read_nest
from ctcc.loops.read.syntax import ParsedUnit
from ctcc.loops.read.templates import is_templated
from ctcc.loops.schedule import Step
from ctcc.loops.space import Space
from ctcc.loops.walk import loops

_PRICE_OF_LANES = 1.1


class Facts(Struct, frozen=True):
    carried_dependences: int
    helped_by_lanes: set[int]  # the offsets of the inner loops that gain if its iterations run side by side


def facts_of(preprocessed: bytes, language: str, standard: str, offsets: Collection[int]) -> dict[int, Facts]:
    """For the loops that can be read."""
    try:
        unit = ParsedUnit(preprocessed, language, standard)
    except Refusal:
        return {}
    found = {}
    for node in {each for offset in offsets if (each := function_around(unit, offset))}:
        if is_templated(node):
            continue
        function = Function(node, Build())
        for loop in (each for each in node.descendants() if each.kind in LOOPS and each.span[0] in offsets):
            try:
                found[loop.span[0]] = _facts(read_nest(loop, function, lambda _: 0).nest)
            except (Refusal, RecursionError, ArgumentError):
                continue
    return found


def _facts(read: Nest) -> Facts:
    guard, build = Guard(), Build()
    nest, _ = lay_out(*normalise(read, guard, build), guard)
    root, *inner = loops(nest.body)
    is_helped = bool(inner) and any(step.loop == root.origin for step in _quickest(Space(nest, build)))
    return Facts(carried_stores(root), {each.origin.offset for each in inner if each.origin and is_helped})


def _quickest(space: Space) -> tuple[Step, ...]:
    """The legal steps with the fewest counted cycles. A model would make a unit's features change with it."""

    def cycles(steps: tuple[Step, ...]) -> float:
        return space.estimator().tally(steps, space.sizes.usual).cycles

    while best := min(space.shapes(in_source_order=True), key=lambda x: cycles(x.lanes), default=None):
        if cycles(best.lanes) * _PRICE_OF_LANES > cycles(()):
            break
        with suppress(Refusal):
            return space.apply(best).schedule.steps
    return ()
