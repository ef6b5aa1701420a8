"""Finds the legal schedule with the fewest predicted cycles."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops.build import Build
from ctcc.loops.cost import LOOP_ENTRY, Lanes, pass_cycles, trips
from ctcc.loops.ir import (
    CALL,
    DOUBLE,
    EXTREMES,
    PRODUCT_PARTS,
    ROUNDINGS,
    SQRT,
    Assign,
    Block,
    EachLane,
    Element,
    If,
    Loop,
    Nest,
    Op,
    Refusal,
    Var,
    can_raise,
)
from ctcc.loops.pairs import paired_stores
from ctcc.loops.scalars import assigned, exposed
from ctcc.loops.schedule import Schedule, Step
from ctcc.loops.transforms import vectorise
from ctcc.loops.transforms.jam import Jam
from ctcc.loops.transforms.retarget import Retarget, has_only_integers
from ctcc.loops.transforms.vectorise import Vectorise
from ctcc.loops.walk import direct_loops, elements, loops, parts, statements, values
from ctcc.loops.work import Work, feeds_next_iteration, recurrence

NO_GAIN = "no schedule is predicted to beat your flags by enough"
JAM_LANES = (2, 4, 8)
_COPIES = (1, 2, 4)
_WAVE_DELAY = 2
_ADDING_LANES = 20  # cycles
# Each of these must earn its longer code, and the model's doubt.
_PRICE_OF_JAM, _PRICE_OF_DOUBLING = 1.1, 1.03
# A compiler works out both halves of a complex double in one vector.
_SHARE_IF_PAIRED = 0.7
_MOST_TASKS = 320
_MOST_ATTEMPTS = 16

Option = tuple[float, tuple[Step, ...]]


class Choice(Struct, frozen=True):
    schedule: Schedule
    result: Nest
    cycles: float


class Chooser:
    """With `forced`, the outermost loop is jammed in that many lanes, whatever that is predicted to gain."""

    def __init__(
        self, nest: Nest, build: Build, jam_lanes: tuple[int, ...] = JAM_LANES, forced: int = 0
    ) -> None:
        self._nest, self._build, self._jam_lanes, self._forced = nest, build, jam_lanes, forced
        self._root = loops(nest.body)[0]
        self._work = Work(nest)
        self._loops = {loop.counter: loop for loop in loops(nest.body)}
        self._waiting = {
            name: None if loops(loop.body) else recurrence(loop) for name, loop in self._loops.items()
        }
        self._in_lanes = cache(self._find_lanes)
        self._has_only_integers = has_only_integers(nest)
        self._banned: set[Step] = set()
        self._reasons: list[str] = []

    def own_cycles(self) -> float:
        """As the user's compiler would leave it."""
        return self._own(self._root)

    def choose(self, to_beat: float = inf) -> Choice | None:
        """A step that proves illegal is left out of the next attempt."""
        for _ in range(_MOST_ATTEMPTS):
            cycles, steps = self._best(self._root, Lanes())
            if not steps or cycles >= to_beat:
                return None
            try:
                return Choice(Schedule(steps), Schedule(steps).apply(self._nest), cycles)
            except Refusal as refusal:
                self._reasons.append(refusal.reason)
                self._banned.add(_kind(self._culprit(steps)))
        return None

    def _culprit(self, steps: tuple[Step, ...]) -> Step:
        """One that fails alone, or else the jam that came before it."""
        for step in steps if len(steps) > 1 else ():
            try:
                step.apply(self._nest)
            except Refusal:
                return step
        return next((step for step in steps if isinstance(step, Jam)), steps[0])

    def _find_lanes(self, counter: str) -> vectorise.StagedBody | None:
        try:
            return vectorise.in_lanes(self._loops[counter], self._nest, self._build.reorders_sums)
        except Refusal as refusal:
            self._reasons.append(refusal.reason)
            return None

    def _own(self, loop: Loop) -> float:
        if inner := direct_loops(loop.body):
            own = pass_cycles(loop, self._work.tasks(loop.body), Lanes(), None)
            return LOOP_ENTRY + trips(loop) * (own + sum(map(self._own, inner)))
        cycles, size, build = self._plain(loop, loop.body, Lanes()), self._build.vector_size, self._build
        cycles *= _SHARE_IF_PAIRED if size and _stores_complex_products(loop) else 1
        lanes = self._in_lanes(loop.counter) if size else None
        if not lanes or not (build.vectorises_any_length or self._is_cheap_to_vectorise(loop)):
            return cycles
        is_integer = not any(part.type.is_float for part in values(loop.body))
        is_held_back = any(
            part.operator in (CALL, *PRODUCT_PARTS, *EXTREMES)
            or (part.operator == SQRT and build.sets_errno)
            or (part.operator in ROUNDINGS and size < build.own_vector_size)
            for part in values(loop.body)
            if isinstance(part, Op)
        ) or any(isinstance(each, If) and _stops_vectoriser(each, build) for each in statements(loop.body))
        has_sum = lanes.totals or any(isinstance(each, EachLane) for each in lanes.body)
        waits = self._waiting[loop.counter] and not ((is_integer or build.is_loose) and has_sum)
        waits = waits or (not is_integer and any(each.indirect for each, _ in elements(loop.body)))
        return cycles if is_held_back or waits else min(cycles, self._by_compiler(loop, lanes, size, Lanes()))

    def _is_cheap_to_vectorise(self, loop: Loop) -> bool:
        """It needs no test of overlap, and leaves no iterations over."""
        objects = {each.variable.name for each in self._nest.inputs if each.is_object}
        return (loop.trips or 1) % 2 == 0 and all(each.array in objects for each, _ in elements(loop.body))

    def obstacle(self) -> str:
        """Why nothing is predicted to gain."""
        carried = assigned(self._root.body) & exposed(self._root.body)
        rounded = sorted(
            each.target.name
            for each in statements(self._root.body)
            if isinstance(each, Assign) and isinstance(each.target, Var) and each.target in carried
            if each.target.type.is_float and can_raise(each.value) and each.target in parts(each.value)
        )
        if rounded and self._waiting[self._root.counter]:
            need = f"each iteration needs the last one's `{rounded[0]}`"
            return f"{need}, and another order would round differently"
        return next(iter(self._reasons), NO_GAIN)

    def _best(self, loop: Loop, outer: Lanes) -> Option:
        inner = [self._best(each, outer) for each in direct_loops(loop.body)]
        own = pass_cycles(loop, self._work.tasks(loop.body), outer, self._waiting[loop.counter])
        plain = LOOP_ENTRY + trips(loop) * (own + sum(cycles for cycles, _ in inner))
        options = [(plain, tuple(step for _, steps in inner for step in steps))]
        if self._forced and loop is self._root:
            return min(
                self._jams(loop, plain, (self._forced,)), default=(plain, ()), key=lambda option: option[0]
            )
        options += self._vectors(loop, outer)
        options += self._jams(loop, plain, self._jam_lanes) if inner and not outer.counts else ()
        return min(options, key=lambda option: option[0])

    def _plain(self, loop: Loop, body: Block, lanes: Lanes) -> float:
        return LOOP_ENTRY + trips(loop) * self._pass(loop, body, lanes)

    def _pass(self, loop: Loop, body: Block, lanes: Lanes) -> float:
        waiting = self._waiting[loop.counter]
        if waiting and lanes.vector == loop.counter and not lanes.sums_apart:
            waiting = 0 if lanes.is_compilers else waiting * lanes.copies(frozenset([loop.counter]))
        own = pass_cycles(loop, self._work.tasks(body), lanes, waiting)
        return own + sum(self._plain(each, each.body, lanes) for each in direct_loops(body))

    def _vectors(self, loop: Loop, outer: Lanes) -> Iterator[Option]:
        assert loop.origin
        if Vectorise(loop.origin) in self._banned or not (lanes := self._in_lanes(loop.counter)):
            return
        size = self._build.own_vector_size
        if self._has_only_integers and not loops(loop.body):
            if Retarget(loop.origin) not in self._banned and not outer.counts:
                yield self._by_compiler(loop, lanes, size, outer), (Retarget(loop.origin),)
            return
        width = lanes.width(size)
        alone = self._pass(loop, loop.body, outer)

        def passing(copies: int) -> float:
            inside = replace(
                outer.with_count(loop.counter, width * copies),
                vector=loop.counter,
                width=width,
                size=size,
                sums_apart=bool(lanes.totals),
            )
            return self._pass(loop, lanes.body, inside)

        for doublings, copies in enumerate(_COPIES):
            if trips(loop) >= width * copies and self._fits(loop, outer, copies):
                stages = [(width * copies, passing(copies)), (width, passing(1)), (1, alone)]
                cycles = _staged(loop, stages) + _ADDING_LANES * len(lanes.totals)
                step = Vectorise(loop.origin, copies, size, lanes.reorders)
                yield cycles * _PRICE_OF_DOUBLING**doublings, (step,)

    def _by_compiler(self, loop: Loop, lanes: vectorise.StagedBody, size: int, outer: Lanes) -> float:
        width = size // max(lanes.sizes)
        inside = Lanes(((loop.counter, width),), loop.counter, width, size, is_compilers=True)
        stages = [(width, self._pass(loop, loop.body, inside)), (1, self._pass(loop, loop.body, outer))]
        return _staged(loop, stages) + LOOP_ENTRY

    def _jams(self, loop: Loop, plain: float, choices: tuple[int, ...]) -> Iterator[Option]:
        assert loop.origin
        inner = direct_loops(loop.body)
        is_ragged = any(loop.counter in each.limit_names for each in loops(loop.body))
        is_wave = feeds_next_iteration(loop)
        modes = [] if is_ragged else [Jam(loop.origin, 0)]
        if is_ragged or (len(inner) > 1 and modes[0] in self._banned):
            modes += [Jam(loop.origin, 0, each.origin) for each in inner]
        if is_wave or Jam(loop.origin, 0) in self._banned:
            modes += [Jam(loop.origin, 0, each.origin, _WAVE_DELAY) for each in inner if not loops(each.body)]
        for mode in (mode for mode in modes if mode not in self._banned):
            for doublings, count in enumerate(choices):
                if self._forced or (trips(loop) >= count and self._fits(loop, Lanes(), count)):
                    cycles, steps = self._group(loop, replace(mode, lanes=count), is_wave)
                    total = _staged(loop, [(count, cycles), (1, plain / max(trips(loop), 1))])
                    yield total * _PRICE_OF_JAM * _PRICE_OF_DOUBLING**doublings, steps

    def _group(self, loop: Loop, jam: Jam, is_wave: bool) -> Option:
        lanes = Lanes().with_count(loop.counter, jam.lanes)
        cycles, steps = pass_cycles(loop, self._work.tasks(loop.body), lanes, None), [jam]
        for each in direct_loops(loop.body):
            if jam.inner in (None, each.origin):
                together, inner_steps = self._best(each, lanes)
                alone = self._pass(each, each.body, Lanes())
                slopes = sum(
                    abs(limit.coefficient(loop.counter).constant + jam.delay)
                    for limit in (each.start, each.stop)
                )
                together += (slopes * (jam.lanes - 1) / 2 * alone / 2 + LOOP_ENTRY) * jam.lanes * bool(slopes)
                # Each lane then waits for the one before, within a pass.
                waits = is_wave and not jam.delay and self._waiting[each.counter]
                cycles += max(together, trips(each) * alone * jam.lanes / 2) if waits else together
            else:
                alone, inner_steps = self._best(each, Lanes().with_count(loop.counter, 1))
                cycles += alone * jam.lanes
            steps += inner_steps  # type: ignore[arg-type]
        return cycles, tuple(steps)

    def _fits(self, loop: Loop, outer: Lanes, copies: int) -> bool:
        """Long code takes long to compile, and gains little."""
        size = sum(len(self._work.tasks(each.body)) for each in (loop, *loops(loop.body)))
        return copies == 1 or size * copies * outer.copies(frozenset(self._loops)) <= _MOST_TASKS


def _staged(loop: Loop, stages: list[tuple[int, float]]) -> float:
    """Each stage does as many passes of its length as fit into what the stage before has left."""
    total = float(LOOP_ENTRY)
    left = float(trips(loop))
    for length, cycles in stages:
        passes = left // length if loop.trips is not None else max(left - (length - 1) / 2, 0) / length
        total, left = total + passes * cycles, left - passes * length
    return total


def _kind(step: Step) -> Step:
    """Without its number of lanes."""
    if isinstance(step, Jam):
        return replace(step, lanes=0)
    return Vectorise(step.loop) if isinstance(step, Vectorise) else step


def _stores_complex_products(loop: Loop) -> bool:
    halves = (each for each in values(loop.body) if isinstance(each, Op) and each.operator in PRODUCT_PARTS)
    return any(each.type == DOUBLE for each in halves) and bool(paired_stores(loop.body, loop.counter))


def _stops_vectoriser(branch: If, build: Build) -> bool:
    arms = (*branch.then, *branch.otherwise)
    stores = any(isinstance(getattr(each, "target", None), Element) for each in statements(arms))
    return stores or (not build.ignores_exceptions and any(map(can_raise, values(arms))))
