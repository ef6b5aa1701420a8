"""Adds up the passes of a whole nest, as a schedule or the user's compiler would lay them out."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from msgspec.structs import replace

from ctcc.loops.build import Build
from ctcc.loops.cost import Demand, Lanes, Pass
from ctcc.loops.ir import (
    CALL,
    DOUBLE,
    EXTREMES,
    PRODUCT_PARTS,
    ROUNDINGS,
    SQRT,
    Block,
    EachLane,
    Element,
    If,
    Loop,
    Nest,
    Op,
    Origin,
    Refusal,
    can_raise,
)
from ctcc.loops.pairs import paired_stores
from ctcc.loops.schedule import Step
from ctcc.loops.sizes import Size, paths_of
from ctcc.loops.transforms.jam import Jam
from ctcc.loops.transforms.retarget import Retarget
from ctcc.loops.transforms.vectorise import AVX2, AVX512, StagedBody, Vectorise, in_lanes
from ctcc.loops.walk import direct_loops, elements, loops, statements, values
from ctcc.loops.work import Work, feeds_next_iteration, recurrence

_LOOP_ENTRY, _ADDING_LANES = 5, 20  # cycles
_SCALAR = Lanes()


class Tally:
    """`main` is the pass that takes the most cycles but for those of left-over iterations."""

    def __init__(self, size: Size) -> None:
        self.size = size
        self.cycles = self.left_over = self.entries = self.outside = 0.0
        self.passes: list[tuple[Pass, float]] = []
        self.main, self.main_lanes, self.main_run, self._most = (
            Pass(*[0.0] * len(Pass._fields)),
            _SCALAR,
            0.0,
            -1.0,
        )

    def add(self, own: Pass, lanes: Lanes, run: float, times: float, is_left_over: bool) -> None:
        """A run of so many passes, so many times."""
        cycles = own.cycles(run) * run * times
        self.cycles += cycles + _LOOP_ENTRY * times * min(run, 1)
        self.entries += times * min(run, 1)
        self.left_over += cycles * is_left_over
        self.outside += 0 if own.bound else cycles
        self.passes.append((own, run * times))
        if own.bound and not is_left_over and cycles > self._most:
            self.main, self.main_lanes, self.main_run, self._most = own, lanes, run, cycles

    def total(self, field: int) -> float:
        return sum([own[field] * count for own, count in self.passes])


class Estimator:
    """`reasons` collects why loops cannot be vectorised."""

    def __init__(self, nest: Nest, build: Build, reasons: list[str]) -> None:
        self.nest, self.work, self._build, self._reasons = nest, Work(nest), build, reasons
        self.paths = {path[-1].origin: path for path in reversed(paths_of(nest))}
        self.root = loops(nest.body)[0]
        self.waiting = {
            origin: recurrence(path[-1]) for origin, path in self.paths.items() if not loops(path[-1].body)
        }
        self._staged: dict[int, StagedBody | None] = {}
        self._demands: dict[object, Demand] = {}
        self._passes: dict[object, Pass] = {}
        self._is_wave = {origin: feeds_next_iteration(path[-1]) for origin, path in self.paths.items()}

    def loop(self, origin: Origin) -> Loop:
        return self.paths[origin][-1]

    def in_lanes(self, loop: Loop) -> StagedBody | None:
        if id(loop) not in self._staged:
            try:
                self._staged[id(loop)] = in_lanes(loop, self.nest, self._build.reorders_sums)
            except Refusal as refusal:
                self._reasons.append(refusal.reason)
                self._staged[id(loop)] = None
        return self._staged[id(loop)]

    def tasks_in_lanes(self, steps: Sequence[Step]) -> int:
        """A measure of the length of the code, in the longest of the loops that they change."""
        times: dict[Origin | None, int] = {
            step.loop: step.lanes if isinstance(step, Jam) else step.copies
            for step in steps
            if isinstance(step, Jam | Vectorise)
        }
        changed = (path for path in self.paths.values() if any(each.origin in times for each in path))
        return max(
            (
                len(self.work.tasks(path[-1].body)) * prod(times.get(each.origin, 1) for each in path)
                for path in changed
            ),
            default=0,
        )

    def tally(self, steps: Sequence[Step], size: Size, block: Block | None = None) -> Tally:
        tally, by_loop = Tally(size), {step.loop: step for step in steps}
        for loop in direct_loops(self.nest.body if block is None else block):
            self._add_loop(tally, by_loop, loop, _SCALAR, 1, is_left_over=False)
        return tally

    def own_tally(self, size: Size) -> Tally:
        """As the user's compiler would leave it."""
        tally = Tally(size)
        for path in paths_of(self.nest):
            loop, times = path[-1], prod(size.trips[each.counter] for each in path[:-1])
            plain, vectorised = Tally(size), Tally(size)
            self._add_own_pass(plain, loop, times)
            if staged := self._vectorised_by_compiler(loop):
                self._add_by_compiler(vectorised, loop, staged, self._build.vector_size, times)
            if staged and vectorised.cycles < plain.cycles:
                self._add_by_compiler(tally, loop, staged, self._build.vector_size, times)
            else:
                self._add_own_pass(tally, loop, times)
        return tally

    def is_paired_by_compiler(self) -> bool:
        """It works out both halves of a complex double in one vector."""
        return bool(self._build.vector_size) and any(map(_stores_complex_products, loops(self.nest.body)))

    def _add_own_pass(self, tally: Tally, loop: Loop, times: float) -> None:
        tally.add(self._pass(loop, loop.body, _SCALAR), _SCALAR, tally.size.trips[loop.counter], times, False)

    def _add_loop(
        self,
        tally: Tally,
        steps: dict[Origin, Step],
        loop: Loop,
        lanes: Lanes,
        times: float,
        is_left_over: bool,
    ) -> None:
        step, trips = steps.get(loop.origin) if loop.origin else None, tally.size.trips[loop.counter]
        staged = self.in_lanes(loop) if isinstance(step, Vectorise | Retarget) else None
        stages: list[tuple[int, Block, Lanes]] = []
        if isinstance(step, Retarget) and staged:
            self._add_by_compiler(tally, loop, staged, self._build.own_vector_size, times)
            return
        if isinstance(step, Vectorise) and staged:
            shapes = [(step.size, step.copies), (step.size, 1), *[(AVX2, 1)] * (step.size == AVX512)]
            for size, copies in dict.fromkeys(shapes):
                width = staged.width(size)
                counts = (*lanes.counts, (loop.counter, width * copies))
                inside = Lanes(counts, loop.counter, width, size, sums_apart=bool(staged.totals))
                stages.append((width * copies, staged.body, inside))
            tally.cycles += times * _ADDING_LANES * len(staged.totals)
        elif isinstance(step, Jam):
            stages.append((step.lanes, loop.body, lanes.with_count(loop.counter, step.lanes)))
        for number, (length, body, inside) in enumerate([*stages, (1, loop.body, lanes)]):
            run = trips // length if loop.trips is not None else max(trips - (length - 1) / 2, 0) / length
            trips -= run * length
            if not run:
                continue
            is_rest = is_left_over or number > 0
            tally.add(self._pass(loop, body, inside), inside, run, times, is_rest)
            for inner in direct_loops(body):
                if isinstance(step, Jam) and length > 1:
                    self._add_jammed(tally, steps, step, loop, inner, times * run)
                else:
                    self._add_loop(tally, steps, inner, inside, times * run, is_rest)

    def _add_jammed(
        self, tally: Tally, steps: dict[Origin, Step], jam: Jam, loop: Loop, inner: Loop, times: float
    ) -> None:
        if jam.inner not in (None, inner.origin):
            self._add_loop(tally, steps, inner, _SCALAR, times * jam.lanes, is_left_over=False)
            return
        before, trips = tally.cycles, tally.size.trips[inner.counter]
        self._add_loop(tally, steps, inner, _SCALAR.with_count(loop.counter, jam.lanes), times, False)
        alone = self._pass(inner, inner.body, _SCALAR)
        limits = (inner.start, inner.stop) if jam.inner else ()
        if slopes := sum(abs(each.coefficient(loop.counter).constant + jam.delay) for each in limits):
            tally.add(alone, _SCALAR, slopes * (jam.lanes - 1) / 2, times * jam.lanes, is_left_over=True)
        # Each lane then waits for the one before, within a pass.
        if self._is_wave[loop.origin] and not jam.delay and self.waiting.get(inner.origin):
            tally.cycles = max(tally.cycles, before + times * trips * alone.cycles(trips) * jam.lanes / 2)

    def _add_by_compiler(self, tally: Tally, loop: Loop, staged: StagedBody, size: int, times: float) -> None:
        width, trips = max(size // max(staged.sizes), 1), tally.size.trips[loop.counter]
        lanes = Lanes(((loop.counter, width),), loop.counter, width, size, is_compilers=True)
        run = trips // width if loop.trips is not None else max(trips - (width - 1) / 2, 0) / width
        tally.add(self._pass(loop, loop.body, lanes), lanes, run, times, is_left_over=False)
        tally.add(self._pass(loop, loop.body, _SCALAR), _SCALAR, trips - run * width, times, True)

    def _pass(self, loop: Loop, body: Block, lanes: Lanes) -> Pass:
        if (key := (id(body), lanes)) not in self._passes:
            waiting = self.waiting.get(loop.origin, 0)
            if waiting and lanes.vector == loop.counter and not lanes.sums_apart:
                waiting = 0 if lanes.is_compilers else waiting * lanes.copies(frozenset([loop.counter]))
            if (layout := (id(body), replace(lanes, counts=()))) not in self._demands:
                self._demands[layout] = Demand(loop, self.work.tasks(body), lanes, not loops(body))
            self._passes[key] = self._demands[layout].of_pass(lanes, waiting)
        return self._passes[key]

    def _vectorised_by_compiler(self, loop: Loop) -> StagedBody | None:
        build = self._build
        if loops(loop.body) or not build.vector_size or not (staged := self.in_lanes(loop)):
            return None
        is_integer = not any(part.type.is_float for part in values(loop.body))
        is_held_back = any(
            part.operator in (CALL, *PRODUCT_PARTS, *EXTREMES)
            or (part.operator == SQRT and build.sets_errno)
            or (part.operator in ROUNDINGS and build.vector_size < build.own_vector_size)
            for part in values(loop.body)
            if isinstance(part, Op)
        ) or any(isinstance(each, If) and _stops_vectoriser(each, build) for each in statements(loop.body))
        has_sum = staged.totals or any(isinstance(each, EachLane) for each in staged.body)
        waits = self.waiting.get(loop.origin) and not ((is_integer or build.is_loose) and has_sum)
        waits = waits or (not is_integer and any(each.indirect for each, _ in elements(loop.body)))
        is_tried = build.vectorises_any_length or self._is_cheap_to_vectorise(loop)
        return staged if is_tried and not (is_held_back or waits) else None

    def _is_cheap_to_vectorise(self, loop: Loop) -> bool:
        """It needs no test of overlap, and leaves no iterations over."""
        objects = {each.variable.name for each in self.nest.inputs if each.is_object}
        return (loop.trips or 1) % 2 == 0 and all(each.array in objects for each, _ in elements(loop.body))


def _stores_complex_products(loop: Loop) -> bool:
    halves = (each for each in values(loop.body) if isinstance(each, Op) and each.operator in PRODUCT_PARTS)
    return any(each.type == DOUBLE for each in halves) and bool(paired_stores(loop.body, loop.counter))


def _stops_vectoriser(branch: If, build: Build) -> bool:
    arms = (*branch.then, *branch.otherwise)
    stores = any(isinstance(getattr(each, "target", None), Element) for each in statements(arms))
    return stores or (not build.ignores_exceptions and any(map(can_raise, values(arms))))
