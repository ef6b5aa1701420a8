"""A nest as it was read, made ready for schedules: counted loops over arrays, under a guard."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from math import prod

from msgspec import Struct
from msgspec.structs import replace

from ctcc import cache
from ctcc.loops.arrays import lay_out
from ctcc.loops.build import Build
from ctcc.loops.description import Describer
from ctcc.loops.edges import edge_width
from ctcc.loops.emit.plain import plain_function
from ctcc.loops.exactness import as_compiled
from ctcc.loops.guard import Apart, Extent, Guard, Inspect, Uniform
from ctcc.loops.ir import CAST, For, Nest, Op, Refusal
from ctcc.loops.normalise import normalise
from ctcc.loops.sizes import Size
from ctcc.loops.space import JAM_LANES, Space
from ctcc.loops.walk import has_assumptions, loops, statements, values
from ctcc.loops.zeros import must_not_be_minus_zero

_CALL_CYCLES = 20


class Wish(Struct, frozen=True):
    """What a search of a whole program asks for in place of the prediction."""

    jam_lanes: tuple[int, ...] = JAM_LANES
    forced: int = 0  # lanes for the outermost loop


class Problem:
    """`is_shared` if one thread tests the guard for all."""

    def __init__(self, read: Nest, build: Build, wish: Wish, is_shared: bool, peels: bool) -> None:
        self.read, self.build, self.wish, self.is_shared, self.is_peeled = read, build, wish, is_shared, peels
        self.guard = Guard()
        nest, arrays = normalise(read, self.guard, build, peels)
        inside = (each for loop in loops(nest.body) for each in values(loop.body))
        if not any(isinstance(each, Op) and each.operator != CAST for each in inside):
            raise Refusal("it only copies or fills memory")
        self.nest, layout = lay_out(as_compiled(nest, build), arrays, self.guard)
        self.layout = replace(layout, is_doubtful=layout.is_doubtful or has_assumptions(read.body))
        self.signed_zeros = must_not_be_minus_zero(self.nest)
        self.space = Space(self.nest, build, wish.jam_lanes, wish.forced)
        self.sizes = self.space.sizes.measured

    @cached_property
    def digest(self) -> str:
        """The same wherever the nest stands, and whatever its variables are called."""
        return cache.digest(plain_function(self.read))

    @cached_property
    def describer(self) -> Describer:
        return Describer(self.space, {size: self.guard_cycles(size) for size in self.sizes})

    @cached_property
    def own_cycles(self) -> float:
        """Of the user's loop, at the usual size."""
        return self.space.estimator().own_tally(self.space.sizes.usual).cycles

    def guard_cycles(self, size: Size) -> float:
        cycles: float = _CALL_CYCLES + len(self.nest.inputs) + len(self.guard.checks)
        for check in self.guard.checks:
            if isinstance(check, Inspect | Uniform):
                cycles += 1.5 * prod(size.trips[loop.counter] for loop in check.path)
            elif (isinstance(check, Extent) and check.rows) or (
                isinstance(check, Apart) and check.first.rows and check.second.rows
            ):
                cycles += 2 * max(size.trips.values())
        return cycles


def problem_of(read: Nest, build: Build, wish: Wish, is_shared: bool = False) -> Problem:
    if any(isinstance(each, For) and edge_width(each) for each in statements(read.body)):
        with suppress(Refusal):
            return Problem(read, build, wish, is_shared, peels=True)
    return Problem(read, build, wish, is_shared, peels=False)
