"""A nest's candidate schedules. A shape says which loops get which steps, and its variants give the numbers.

Most are never wanted, so legality is proved only for a candidate that is applied.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import product

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops.blocking import NO_BLOCKING, STRIP_BYTES, Blocking, blockings_of
from ctcc.loops.build import Build
from ctcc.loops.estimate import Estimator
from ctcc.loops.ir import ABSOLUTE, FUSED, NEGATE, Block, If, Loop, Nest, Op, Refusal
from ctcc.loops.orders import Order, orders_of
from ctcc.loops.pairs import reads_across_own_stores
from ctcc.loops.polynomial import Polynomial
from ctcc.loops.schedule import Schedule, Step
from ctcc.loops.sizes import Sizes
from ctcc.loops.transforms.jam import Jam
from ctcc.loops.transforms.retarget import Retarget, has_only_integers
from ctcc.loops.transforms.vectorise import AVX2, AVX512, Vectorise
from ctcc.loops.walk import direct_loops, elements, loops, statements, values
from ctcc.loops.work import code_length, feeds_next_iteration, stride

JAM_LANES, _COPIES = (2, 3, 4, 6, 8), (1, 2, 4)
_USUAL_LANES, _USUAL_COPIES = 4, 2
_WAVE_DELAY = 2
# Long code takes long to compile, and gains little.
_MOST_TASKS, _MOST_TASKS_TO_UNROLL, _MOST_CODE = 320, 60, 3000
_MOST_MIXES = 3  # of the shapes of loops that follow one another
_LEAST_BYTES_TO_BLOCK = 256 << 10
Steps = tuple[Step, ...]


class Candidate(Struct, frozen=True, cache_hash=True):
    order: Order
    blocking: Blocking
    lanes: Steps
    unrolls: bool = False

    @property
    def is_wide(self) -> bool:
        return Schedule(self.lanes).is_wide

    @property
    def needs_vectoriser(self) -> bool:
        return Schedule(self.lanes).needs_vectoriser


class Applied(Struct, frozen=True):
    """It may run where all `conditions` are at least 0."""

    schedule: Schedule
    result: Nest
    conditions: tuple[Polynomial, ...] = ()


class Space:
    """With `forced`, every candidate jams the outermost loop in that many lanes."""

    def __init__(
        self, nest: Nest, build: Build, jam_lanes: tuple[int, ...] = JAM_LANES, forced: int = 0
    ) -> None:
        self.nest, self.build, self.sizes = nest, build, Sizes(nest)
        self._jam_lanes, self._forced = jam_lanes, forced
        self.may_retarget = has_only_integers(nest)
        self.reasons: list[str] = []
        self._banned: set[object] = set()
        self._estimators: dict[tuple[Order, bool], Estimator] = {}
        self._bases: dict[tuple[Order, Blocking], Nest] = {}
        self._blockings: dict[Order, list[Blocking]] = {}
        self._applied: dict[Candidate, Applied] = {}
        self.source = Order((), nest)

    @cached_property
    def orders(self) -> list[Order]:
        return [self.source, *([] if self._forced else orders_of(self.nest)[1:])]

    def estimator(self, order: Order | None = None, blocking: Blocking = NO_BLOCKING) -> Estimator:
        key = (order or self.source, blocking.packs)
        if key not in self._estimators:
            self._estimators[key] = Estimator(blocking.as_read(key[0].nest), self.build, self.reasons)
        return self._estimators[key]

    def schedule(self, candidate: Candidate) -> Schedule:
        first = candidate.blocking.steps(candidate.order, self.build.own_vector_size)
        return Schedule((*first, *candidate.lanes), candidate.unrolls)

    def shapes(self, in_source_order: bool = False) -> list[Candidate]:
        """Each with the usual numbers. It leaves out what has proved illegal."""
        found = []
        is_large = self.sizes.measured[-1].footprint > _LEAST_BYTES_TO_BLOCK and not self._forced
        for order in [self.source] if in_source_order else self.orders:
            mixes = self._mixes(order, order.nest.body, is_jammed=False)
            found += [Candidate(order, NO_BLOCKING, each) for each in mixes if each or order.steps]
            if is_large and not in_source_order and order not in self._blockings:
                self._blockings[order] = list(blockings_of(order.nest))
            for blocking in () if in_source_order else self._blockings.get(order, ()):
                found += [Candidate(order, blocking, each) for each in self._blocked(order, blocking)]
        numbered = (self._numbered(each) for each in found if self._is_open(each))
        return [each for each in dict.fromkeys(numbered) if each and each not in self._banned]

    def variants(self, shape: Candidate) -> list[Candidate]:
        """The shape itself first."""
        copies = _COPIES if any(isinstance(each, Vectorise) for each in shape.lanes) else _COPIES[:1]
        lanes = self._jam_lanes if any(isinstance(each, Jam) for each in shape.lanes) else JAM_LANES[:1]
        sizes = [self.build.own_vector_size, *[AVX512] * self._suits_long_vectors(shape)]
        found = [shape, *(self._numbered(shape, *numbers) for numbers in product(copies, lanes, sizes))]
        for usual in filter(None, (self._numbered(shape, size=size) for size in sizes)):
            strips = STRIP_BYTES[1:] if shape.blocking.tilings else ()
            found += [replace(usual, blocking=replace(shape.blocking, strip_bytes=each)) for each in strips]
            is_short = self.estimator(shape.order).tasks_in_lanes(usual.lanes) <= _MOST_TASKS_TO_UNROLL
            found += [replace(usual, unrolls=True)] * (is_short and not shape.needs_vectoriser)
        return [each for each in dict.fromkeys(found) if each and each not in self._banned]

    def stalls(self, shape: Candidate) -> bool:
        """In a way that the count of cycles does not see, and that no prediction should risk."""
        estimator = self.estimator(shape.order)
        return any(
            reads_across_own_stores(estimator.loop(x.loop)) for x in shape.lanes if isinstance(x, Vectorise)
        )

    def legal_shapes(self) -> list[Candidate]:
        while True:
            shapes, banned = self.shapes(), len(self._banned)
            for each in shapes:
                with suppress(Refusal):
                    if self._is_open(each):
                        self.apply(each)
            if len(self._banned) == banned:
                return shapes

    def apply(self, candidate: Candidate) -> Applied:
        """After a Refusal, neither it nor others with its fault are offered again."""
        if candidate not in self._applied:
            try:
                conditions = candidate.blocking.conditions(candidate.order)
                result = Schedule(candidate.lanes, candidate.unrolls).apply(self._base(candidate))
                if code_length(result.body) > _MOST_CODE and not self._forced:
                    raise Refusal("its code would take too long to compile")
            except Refusal as refusal:
                self.reasons.append(refusal.reason)
                self._banned |= {candidate, self._fault(candidate)}
                raise
            self._applied[candidate] = Applied(self.schedule(candidate), result, conditions)
        return self._applied[candidate]

    def _base(self, candidate: Candidate) -> Nest:
        order, blocking = key = candidate.order, candidate.blocking
        if key not in self._bases:
            steps, nest = blocking.steps(order, self.build.own_vector_size), self.nest
            if steps[: len(order.steps)] == order.steps:
                steps, nest = steps[len(order.steps) :], order.nest
            for step in steps:
                nest = step.apply(nest)
            self._bases[key] = nest
        return self._bases[key]

    def _fault(self, candidate: Candidate) -> object:
        """Its blocking, or a step that fails alone and with the fewest lanes; or else only its numbers."""
        if (candidate.order, candidate.blocking) not in self._bases:
            return _setting(candidate)
        for step in candidate.lanes:
            try:
                _with_fewest_lanes(step).apply(self._base(candidate))
            except Refusal:
                return _setting(candidate), _kind(step)
        return candidate

    def _is_open(self, candidate: Candidate) -> bool:
        setting = _setting(candidate)
        return self._banned.isdisjoint([setting, *((setting, _kind(each)) for each in candidate.lanes)])

    def _allows(self, order: Order, step: Step) -> bool:
        return (_setting(Candidate(order, NO_BLOCKING, ())), _kind(step)) not in self._banned

    def _mixes(self, order: Order, block: Block, is_jammed: bool) -> list[Steps]:
        """For the loops of a block: the best of each together, then the second best, and so on."""
        each = [self._of_loop(order, loop, is_jammed) for loop in direct_loops(block)]
        if len(each) < 2:
            return each[0] if each else [()]
        ranked = [self._ranked(order, *pair) for pair in zip(direct_loops(block), each, strict=True)]
        picks = [[own[min(place, len(own) - 1)] for own in ranked] for place in range(_MOST_MIXES)]
        # Copies of one loop take one step.
        mixes = ({x.loop: x for steps in reversed(pick) for x in reversed(steps)}.values() for pick in picks)
        return list(dict.fromkeys([*(tuple(reversed(each)) for each in mixes), ()]))

    def _ranked(self, order: Order, loop: Loop, shapes: list[Steps]) -> list[Steps]:
        def cycles(steps: Steps) -> float:
            numbered = self._numbered(Candidate(order, NO_BLOCKING, steps))
            lanes = numbered.lanes if numbered else ()
            return self.estimator(order).tally(lanes, self.sizes.usual, (loop,)).cycles + len(steps)

        return sorted(shapes, key=cycles)

    def _of_loop(self, order: Order, loop: Loop, is_jammed: bool) -> list[Steps]:
        assert loop.origin
        found, inner = self._mixes(order, loop.body, is_jammed), loops(loop.body)
        is_forced = self._forced and loop is loops(order.nest.body)[0]
        own: list[Step] = []
        if not is_forced and self.estimator(order).in_lanes(loop):
            own.append(Vectorise(loop.origin))
            own += [Retarget(loop.origin)] * (self.may_retarget and not (inner or is_jammed))
        found = [] if is_forced else [*found, *((each,) for each in own if self._allows(order, each))]
        for jam in self._jams(order, loop) if is_forced or (inner and not is_jammed) else ():
            found += [(jam, *each) for each in self._mixes(order, loop.body, is_jammed=True)]
        return found

    def _jams(self, order: Order, loop: Loop) -> list[Jam]:
        assert loop.origin
        inner, plain = direct_loops(loop.body), Jam(loop.origin, 0)
        is_ragged = any(loop.counter in each.limit_names for each in loops(loop.body))
        is_illegal = not self._allows(order, plain)
        modes = [] if is_ragged else [plain]
        if is_ragged or (len(inner) > 1 and is_illegal):
            modes += [Jam(loop.origin, 0, each.origin) for each in inner]
        if is_illegal or feeds_next_iteration(loop):
            modes += [Jam(loop.origin, 0, each.origin, _WAVE_DELAY) for each in inner if not loops(each.body)]
        return [each for each in modes if self._allows(order, each)]

    def _blocked(self, order: Order, blocking: Blocking) -> Iterator[Steps]:
        if blocking.skewed:
            root = loops(order.nest.body)[0]
            inside = self._mixes(order, root.body, is_jammed=False)
            fitting = [mix for mix in inside if not Schedule(mix).needs_vectoriser]
            yield from self._ranked(order, root, fitting)[:2]
            return
        tiled = {each.origin for tiling in blocking.tilings for each in loops((tiling.outer,))}
        others = [loop for loop in direct_loops(order.nest.body) if not tiled & _origins(loop)]
        best = (self._ranked(order, each, self._of_loop(order, each, is_jammed=False))[0] for each in others)
        rest = tuple(step for steps in best for step in steps if not isinstance(step, Retarget))
        for steps in zip(*(tiling.lanes(blocking.packs) for tiling in blocking.tilings), strict=True):
            yield *rest, *(step for own in steps for step in own)

    def _numbered(
        self, shape: Candidate, copies: int = _USUAL_COPIES, lanes: int = _USUAL_LANES, size: int = 0
    ) -> Candidate | None:
        """With these numbers, or the largest below them that the loops and the code's length allow."""
        estimator, size = self.estimator(shape.order, shape.blocking), size or self.build.own_vector_size
        lanes = lanes if lanes in self._jam_lanes else self._jam_lanes[0]
        steps: list[Step] = []
        for step in shape.lanes:
            loop = estimator.loop(step.loop)
            options: list[Step] = [step]
            if isinstance(step, Jam) and self._forced and loop is estimator.root:
                steps.append(replace(step, lanes=self._forced))
                continue
            if isinstance(step, Jam):
                counts = (each for each in self._jam_lanes if each <= min(lanes, loop.trips or lanes))
                options = [replace(step, lanes=each) for each in counts]
            elif isinstance(step, Vectorise):
                if not (staged := estimator.in_lanes(loop)):
                    return None
                most = min(copies, loop.trips // staged.width(size)) if loop.trips else copies
                options = [Vectorise(step.loop, x, size, staged.reorders) for x in _COPIES if x <= most]
            while len(options) > 1 and estimator.tasks_in_lanes((*steps, options[-1])) > _MOST_TASKS:
                options.pop()
            if not options:
                return None
            steps.append(options[-1])
        return replace(shape, lanes=tuple(steps))

    def _suits_long_vectors(self, shape: Candidate) -> bool:
        estimator = self.estimator(shape.order, shape.blocking)
        chosen = [estimator.loop(each.loop) for each in shape.lanes if isinstance(each, Vectorise)]
        is_possible = self.build.own_vector_size == AVX2 and not shape.needs_vectoriser
        return is_possible and bool(chosen) and all(map(_suits_long_vectors, chosen))


def _suits_long_vectors(loop: Loop) -> bool:
    is_plain = all(
        each.operator in ("+", "-", "*", "/", FUSED, NEGATE, ABSOLUTE)
        for each in values(loop.body)
        if isinstance(each, Op)
    )
    is_contiguous = all(
        stride(each, loop.counter) in (0, each.type.size)
        for each, path in elements(loop.body)
        if path or not loops(loop.body)
    )
    return is_plain and is_contiguous and not any(isinstance(each, If) for each in statements(loop.body))


def _origins(loop: Loop) -> set[object]:
    return {each.origin for each in loops((loop,))}


def _setting(candidate: Candidate) -> object:
    blocking = candidate.blocking
    return candidate.order, bool(blocking.tilings), blocking.packs, blocking.skewed


def _kind(step: Step) -> Step:
    """Without its numbers."""
    if isinstance(step, Jam):
        return replace(step, lanes=0)
    return Vectorise(step.loop) if isinstance(step, Vectorise) else step


def _with_fewest_lanes(step: Step) -> Step:
    if isinstance(step, Jam):
        return replace(step, lanes=2)
    return replace(step, copies=1, size=min(step.size, AVX2)) if isinstance(step, Vectorise) else step
