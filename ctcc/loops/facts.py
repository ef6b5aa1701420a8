"""What the IR says of single loops, whatever compiles them."""

from __future__ import annotations

from collections.abc import Collection
from ctypes import ArgumentError

from msgspec import Struct

from ctcc.loops.arrays import lay_out
from ctcc.loops.build import Build
from ctcc.loops.choose import Chooser
from ctcc.loops.dependence import carried_stores
from ctcc.loops.guard import Guard
from ctcc.loops.ir import Nest, Refusal
from ctcc.loops.normalise import normalise
from ctcc.loops.read.function import Function, function_around
from ctcc.loops.read.head import LOOPS
from ctcc.loops.read.statements import read_nest
from ctcc.loops.read.syntax import ParsedUnit
from ctcc.loops.read.templates import is_templated
from ctcc.loops.walk import loops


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
    choice = Chooser(nest, build).choose() if inner else None
    is_helped = choice is not None and any(step.loop == root.origin for step in choice.schedule.steps)
    return Facts(carried_stores(root), {each.origin.offset for each in inner if each.origin and is_helped})
