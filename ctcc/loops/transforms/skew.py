"""Skewed time tiling: several sweeps go over one block of rows while it is in cache, and then over the next.

The sweeps of one time step are thereby fused. Each stays some rows behind the one before.
"""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from math import prod

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops import polyhedra
from ctcc.loops.dependence import LaneAccess, check_order
from ctcc.loops.ir import (
    CACHE,
    LONG,
    Affine,
    Assign,
    Block,
    Expr,
    Loop,
    Nest,
    Origin,
    Refusal,
    Statement,
    Var,
    binary,
    extreme,
)
from ctcc.loops.polyhedra import Constraints
from ctcc.loops.polynomial import ZERO, Polynomial
from ctcc.loops.scalars import assigned, check_none_carried, exposed, live_after, may_set_errno
from ctcc.loops.transforms.reorder import narrowed
from ctcc.loops.walk import Path, direct_loops, elements, loops, names_in, placed, with_loop

# A block takes this share of the second-level cache, and so about fits the first. Jamming needs 8 rows.
_BLOCKS_IN_CACHE, _LEAST_HEIGHT = 32, 8
# The rows that wait for the next block may spill this far into the third level.
_CACHES_FOR_WAITING_ROWS, _MOST_STEPS = 4, 16
# Sweeps of single elements lag by whole vectors.
_LAGS_OF_ROWS, _LAGS_OF_ELEMENTS = (1, 2, 4), (16,)


class Skew(Struct, frozen=True):
    loop: Origin

    def __str__(self) -> str:
        return f"skew and tile {self.loop}, fusing its sweeps"

    def apply(self, nest: Nest) -> Nest:
        return with_loop(nest, self.loop, lambda loop, path: self._skewed(loop, path, nest))

    def _skewed(self, loop: Loop, path: Path, nest: Nest) -> Block:
        sweeps = _sweeps(loop, nest)
        lag = _least_lag(loop, path, sweeps)
        slope, steps = lag * len(sweeps), _Steps(loop.counter)
        row = steps.let("row", extreme(">", _bytes_of_row(loop), ZERO + 1))
        rows = binary("/", Affine(Polynomial.of(CACHE)), Affine(row * _BLOCKS_IN_CACHE * _LEAST_HEIGHT))
        height = steps.let("height", extreme(">", rows, ZERO + 1)) * _LEAST_HEIGHT
        room = binary("/", Affine(Polynomial.of(CACHE) * _CACHES_FOR_WAITING_ROWS), Affine(row * slope))
        depth = steps.let("depth", extreme("<", extreme(">", room, ZERO + 1), ZERO + _MOST_STEPS))
        low = steps.let("low", extreme("<", *(each.start for each in sweeps)))
        high = steps.let("high", extreme(">", *(each.stop for each in sweeps)))
        tile = steps.each("tile", loop.stop - loop.start, depth)
        first = steps.let("first", Affine(loop.start + tile * depth))
        last = steps.let("last", extreme("<", first + depth, loop.stop))
        block = steps.each("block", high - low + (last - first) * slope, height)
        edge = low + block * height - (-first + loop.counter) * slope
        body: list[Statement] = []
        for each in loop.body:
            body += _within(each, edge, height) if isinstance(each, Loop) else (each,)
            edge -= lag * isinstance(each, Loop)
        return steps.around(replace(narrowed(loop), origin=None, start=first, stop=last, body=tuple(body)))


def _least_lag(loop: Loop, path: Path, sweeps: list[Loop]) -> int:
    def falls_in_an_earlier_block(lag: int, first: LaneAccess, second: LaneAccess) -> list[Constraints]:
        later = (second.lane - first.lane) * len(sweeps) + (second.access.slot - first.access.slot)
        return [[later - 1, first.times[0] - second.times[0] - later * lag - 1]]

    *shorter, longest = _LAGS_OF_ROWS if any(loops(each.body) for each in sweeps) else _LAGS_OF_ELEMENTS
    for lag in shorter:
        with suppress(Refusal):
            check_order(loop, path, tuple(sweeps), partial(falls_in_an_earlier_block, lag))
            return lag
    check_order(loop, path, tuple(sweeps), partial(falls_in_an_earlier_block, longest))
    return longest


def _bytes_of_row(loop: Loop) -> Polynomial:
    """Roughly what one iteration of each sweep adds to the memory in use."""
    sizes: dict[str, list[Polynomial]] = {}
    for element, (sweep, *inner) in elements(tuple(direct_loops(loop.body))):
        if sweep.counter in (names := names_in(element)):
            lengths = (each.stop - each.start for each in inner if each.counter in names)
            sizes.setdefault(element.array, []).append(prod(lengths, start=ZERO + element.type.size))
    return sum((max(each, key=lambda size: size.degree) for each in sizes.values()), ZERO)


def _sweeps(loop: Loop, nest: Nest) -> list[Loop]:
    """Between them there may only be assignments, which can be repeated for each block."""
    sweeps = direct_loops(loop.body)
    between = tuple(each for each in loop.body if not isinstance(each, Loop))
    is_pure = all(isinstance(each, Assign) and not may_set_errno(each.value) for each in between)
    if not sweeps or not is_pure or elements(between):
        raise Refusal(f"{loop.origin} holds more than sweeps")
    paths = [(loop, *path, each) for each, path in placed(loop.body) if isinstance(each, Loop)]
    if not all(map(polyhedra.is_rectangular, paths)):
        raise Refusal(f"the sweeps of {loop.origin} are not rectangular")
    read = set().union(*(exposed(each.body) for each in sweeps), exposed(between))
    carried = assigned(tuple(sweeps)) & (read | assigned(between) | live_after(loop, nest))
    check_none_carried(carried | assigned(loop.body) & exposed(loop.body), loop)
    return sweeps


def _within(sweep: Loop, edge: Polynomial, height: Polynomial) -> Block:
    start, stop = (Var(LONG, f"{sweep.counter}_{each}") for each in ("from", "to"))
    return (
        Assign(start, extreme(">", edge, sweep.start)),
        Assign(stop, extreme("<", edge + height, sweep.stop)),
        replace(narrowed(sweep), start=Polynomial.of(start.name), stop=Polynomial.of(stop.name)),
    )


class _Steps:
    """Definitions and loops, each around those that follow it."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._found: list[Assign | Loop] = []

    def let(self, name: str, value: Expr) -> Polynomial:
        self._found.append(Assign(Var(LONG, f"{self._prefix}_{name}"), value))
        return Polynomial.of(f"{self._prefix}_{name}")

    def each(self, name: str, length: Polynomial, piece: Polynomial) -> Polynomial:
        """Counts the pieces that cover a length."""
        count = self.let(f"{name}s", binary("/", Affine(length + piece - 1), Affine(piece)))
        self._found.append(Loop(None, f"{self._prefix}_{name}", ZERO, count, ()))
        return Polynomial.of(f"{self._prefix}_{name}")

    def around(self, innermost: Loop) -> Block:
        block: Block = (innermost,)
        for each in reversed(self._found):
            block = (replace(each, body=block),) if isinstance(each, Loop) else (each, *block)
        return block
