"""Schedules for data that outgrows the caches, which the count of cycles does not see."""

from __future__ import annotations

from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops.build import Build
from ctcc.loops.choose import Choice, Chooser
from ctcc.loops.ir import BUFFER_BYTES, CACHE, Element, Loop, Nest, Origin, Refusal
from ctcc.loops.polynomial import Polynomial
from ctcc.loops.schedule import Schedule, Step
from ctcc.loops.transforms.distribute import Distribute
from ctcc.loops.transforms.pack import Pack, packable
from ctcc.loops.transforms.reorder import Interchange, StripMine, Tile, sole_inner, widest_limits
from ctcc.loops.transforms.skew import Skew, bytes_of_row
from ctcc.loops.transforms.vectorise import Vectorise
from ctcc.loops.walk import direct_loops, elements, loops, names_in, targets, written_arrays
from ctcc.loops.work import stride

# A strip this wide of a matrix with some thousand rows fits a second-level cache.
_STRIP_BYTES = 256
_FITS_THE_CACHE = 256 << 10
# With fewer rows or columns, the copy costs more than it saves.
_LEAST_ROWS, _LEAST_COLUMNS = 16, 16
# Where a product reads both matrices down their columns, this many rows' pages and lines stay at hand.
_ROWS_AT_HAND = 128
# Sweeps of single elements lag by whole vectors.
_LAGS_OF_ROWS, _LAGS_OF_ELEMENTS = (1, 2, 4), (16,)


class ForProducts(Struct, frozen=True):
    """It runs where all `conditions` are at least 0."""

    schedule: Schedule
    conditions: tuple[Polynomial, ...]

    @property
    def suits_any_cache(self) -> bool:
        """If so, it leaves only tiny sizes to the other schedule."""
        return not any(CACHE in each.names for each in self.conditions)


def time_tiled(nest: Nest, choice: Choice) -> Choice | None:
    """Where the outermost loop sweeps over the same memory again and again, as for a stencil."""
    root = loops(nest.body)[0]
    swept = [each for each, path in elements(root.body) if path and path[0].counter in names_in(each)]
    if (
        not (root.origin and swept)
        or any(root.counter in names_in(each) for each in swept)
        or any(each.loop == root.origin for each in choice.schedule.steps)
        or choice.schedule.needs_vectoriser
        or (not (size := swept_bytes(root)).names and size.constant < _FITS_THE_CACHE)
    ):
        return None
    steps = choice.schedule.steps
    first = len(steps) - len(choice.schedule.in_lanes)
    for lag in _LAGS_OF_ROWS if any(loops(each.body) for each in loops(root.body)) else _LAGS_OF_ELEMENTS:
        with suppress(Refusal):
            schedule = Schedule((*steps[:first], Skew(root.origin, lag), *steps[first:]))
            return Choice(schedule, schedule.apply(nest), choice.cycles)
    return None


def swept_bytes(root: Loop) -> Polynomial:
    sweep = direct_loops(root.body)[0]
    return bytes_of_row(root) * (sweep.stop - sweep.start)


def for_products(nest: Nest, build: Build, jam_lanes: tuple[int, ...]) -> ForProducts | None:
    """Where each iteration of one loop reads a matrix again, in any order of the three loops."""
    stored = written_arrays(nest.body)
    if not any(
        len(path) == 3 and each.array not in stored and sum(x.counter in names_in(each) for x in path) == 2
        for each, path in elements(nest.body)
    ):
        return None
    plan = _Plan(nest, build, jam_lanes)
    for loop in reversed(loops(nest.body)):
        if loop.origin and loops(loop.body):
            plan.attempt(Distribute(loop.origin))
    for part in direct_loops(plan.nest.body):
        plan.add(part)
    if not plan.is_tiled or any(not each.names and each.constant < 0 for each in plan.conditions):
        return None
    conditions = dict.fromkeys(each for each in plan.conditions if each.names)
    return ForProducts(Schedule(tuple(plan.steps)), tuple(conditions))


class _Plan:
    def __init__(self, nest: Nest, build: Build, jam_lanes: tuple[int, ...]) -> None:
        self.nest, self._build, self._jam_lanes = nest, build, jam_lanes
        self.steps: list[Step] = []
        self.conditions: list[Polynomial] = []
        self.is_tiled = False

    def attempt(self, *steps: Step) -> bool:
        """All or none."""
        nest = self.nest
        try:
            for step in steps:
                nest = step.apply(nest)
        except Refusal:
            return False
        self.nest, self.steps = nest, [*self.steps, *steps]
        return True

    def add(self, part: Loop) -> None:
        before = self.nest, self.steps
        with suppress(Refusal):
            if self._add_product(self._with_sum_innermost(part), part):
                self.is_tiled = True
                return
        self.nest, self.steps = before
        self.attempt(*self._in_cache(part))

    def _loop(self, origin: Origin | None) -> Loop:
        return next(each for each in loops(self.nest.body) if each.origin == origin)

    def _in_cache(self, loop: Loop) -> tuple[Step, ...]:
        choice = Chooser(replace(self.nest, body=(loop,)), self._build, self._jam_lanes).choose()
        return choice.schedule.steps if choice and not choice.schedule.needs_vectoriser else ()

    def _with_sum_innermost(self, part: Loop) -> Loop:
        """The loop that no store follows goes inside the other two."""
        middle = sole_inner(part)
        innermost = middle and sole_inner(middle)
        if not (middle and innermost and part.origin and middle.origin and innermost.origin):
            return part
        stored = {name for each in targets(part.body) if isinstance(each, Element) for name in names_in(each)}
        if part.counter not in stored:
            steps = Interchange(part.origin, middle.origin), Interchange(part.origin, innermost.origin)
            is_moved = self.attempt(StripMine(part.origin, _ROWS_AT_HAND), *steps)
            return self._loop(middle.origin) if is_moved else part
        if middle.counter not in stored:
            self.attempt(Interchange(middle.origin, innermost.origin))
        return self._loop(part.origin)

    def _add_product(self, outer: Loop, source: Loop) -> bool:
        across = sole_inner(outer)
        if not (outer.origin and across and across.origin and (shared := _shared_matrix(outer, across))):
            return False
        element, along = shared
        first, last = widest_limits(outer, across)
        tile = Tile(outer.origin, across.origin, _STRIP_BYTES // element.type.size)
        found = tuple(packable(outer, across, along, outer.body))
        pack = (
            Pack(along.origin, tile, self._build.own_vector_size, found) if along.origin and found else None
        )
        if not self.attempt(tile, *([pack] if pack else [])):
            return False
        steps = self._in_cache(self._loop(outer.origin))
        if not any(isinstance(each, Vectorise) and each.loop == across.origin for each in steps):
            return False
        conditions = [outer.stop - outer.start - _LEAST_ROWS, last - first - _LEAST_COLUMNS]
        is_in_strips = along.origin == source.origin
        depth = source.stop - source.start if is_in_strips else along.stop - along.start
        if pack and not is_in_strips:
            conditions.append(-depth * pack.row_bytes + BUFFER_BYTES)
        # A copy that transposes pays at any size.
        if not pack or stride(element, across.counter) == element.type.size:
            depth = last - first if depth.names & {outer.counter, across.counter} else depth
            size = depth * (last - first) * element.type.size
            conditions.append(size * 2 - CACHE if size.names else size - _FITS_THE_CACHE)
        if not self.attempt(*steps):
            return False
        self.conditions += conditions
        return True


def _shared_matrix(outer: Loop, across: Loop) -> tuple[Element, Loop] | None:
    """An element that does not follow `outer`, with the third loop, which it does follow."""
    for element, path in elements(across.body):
        names = names_in(element)
        if len(path) == 1 and outer.counter not in names and {across.counter, path[0].counter} <= names:
            return element, path[0]
    return None
