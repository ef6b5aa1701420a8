"""Unroll-and-jam: iterations of a loop run side by side, so that one's sums do not wait for another's."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops import polyhedra
from ctcc.loops.dependence import LaneAccess, accesses, check_lanes, in_lockstep
from ctcc.loops.ir import (
    Affine,
    Block,
    EachLane,
    Element,
    If,
    Loop,
    Nest,
    Origin,
    Refusal,
    Statement,
    Var,
    binary,
)
from ctcc.loops.polyhedra import Constraints
from ctcc.loops.polynomial import ZERO, Polynomial
from ctcc.loops.scalars import assigned, private
from ctcc.loops.walk import (
    Path,
    elements,
    loops,
    replaced,
    substituted,
    substitution,
    with_blocks,
    with_loop,
    with_loops,
)

# More rows than this, if they share a cache set, evict each other.
_MOST_CROWDED_LANES = 4
Lane = Callable[[Block, int], Block]


class Jam(Struct, frozen=True):
    """With no inner loop this is plain unrolling.

    If `inner` is given, lanes share only the part of that loop that they have in common, each `delay`
    iterations behind the one before, and run the rest in turn: as for triangles and wavefronts.
    """

    loop: Origin
    lanes: int
    inner: Origin | None = None
    delay: int = 0

    def __str__(self) -> str:
        text = f"unroll {self.loop} by {self.lanes} and jam"
        if self.inner:
            text += f" {self.inner}" + (" as a wavefront" if self.delay else " where the iterations share it")
        return text

    def apply(self, nest: Nest) -> Nest:
        return with_loop(nest, self.loop, lambda loop, path: self._jammed(loop, path, private(loop, nest)))

    def _jammed(self, loop: Loop, path: Path, own: set[Var]) -> Block:
        shared, left = assigned(loop.body) - own, loop.trips
        chain: list[Loop] = []
        for lanes in (self.lanes, _MOST_CROWDED_LANES) if self.lanes > _MOST_CROWDED_LANES else (self.lanes,):
            lane = partial(_in_lane, loop.counter, own, lanes)
            if self.inner:
                body = self._in_common(loop, path, lanes, shared, lane)
            else:
                staged = _staged(loop.body, loop)
                if not chain:
                    check_lanes(loop, path, lanes, accesses(staged, shared), in_lockstep)
                body = _unrolled(staged, lanes, lane)
            spaced = _far_apart(loop) if lanes > _MOST_CROWDED_LANES else None
            if left is None or left >= lanes:
                chain.append(replace(loop, body=body, step=lanes, resumes=bool(chain), spaced=spaced))
                if not spaced:
                    left = left and left % lanes
                elif lanes % _MOST_CROWDED_LANES:  # What it leaves then depends on whether it ran.
                    left = None
        return (*chain, *([] if left == 0 else [replace(loop, resumes=bool(chain))]))

    def _in_common(self, loop: Loop, path: Path, lanes: int, shared: set[Var], lane: Lane) -> Block:
        place = [
            index
            for index, each in enumerate(loop.body)
            if isinstance(each, Loop) and each.origin == self.inner
        ]
        if (
            len(place) != 1
            or not isinstance(inner := loop.body[place[0]], Loop)
            or (self.delay and loops(inner.body))
        ):
            raise Refusal(f"{self.inner} does not lie directly in {self.loop}")
        inner = replace(inner, known=())  # Its counter is about to mean another iteration in each lane.
        before, after = loop.body[: place[0]], loop.body[place[0] + 1 :]
        common = replace(inner, body=_staged(inner.body, loop))
        rises = [
            (limit.coefficient(loop.counter).constant + self.delay) * (lanes - 1)
            for limit in (inner.start, inner.stop)
        ]
        start, stop = inner.start + max(rises[0], 0), inner.stop + min(rises[1], 0)
        found = accesses((EachLane(before), common, EachLane(after)), shared)
        check_lanes(loop, path, lanes, found, partial(self._overtaking, common, start, stop))

        def part(number: int, first: Polynomial | None, last: Polynomial | None) -> Block:
            (own,) = lane((replace(inner, origin=None),), number)
            assert isinstance(own, Loop)
            behind = self.delay * number
            own = replace(own, start=own.start if first is None else first - behind)
            own = replace(own, stop=own.stop if last is None else last - behind)
            return () if own.trips == 0 else (own,)

        def delayed(block: Block, number: int) -> Block:
            return substituted(
                lane(block, number), inner.counter, Polynomial.of(inner.counter) - self.delay * number
            )

        heads = (
            each for number in range(lanes) for each in (*lane(before, number), *part(number, None, start))
        )
        tails = (
            each for number in range(lanes) for each in (*part(number, stop, None), *lane(after, number))
        )
        group = (
            *heads,
            replace(inner, start=start, stop=stop, body=_unrolled(common.body, lanes, delayed)),
            *tails,
        )
        if not polyhedra.is_possible(
            polyhedra.domain((*path, replace(loop, step=lanes))), [[start - stop - 1]]
        ):
            return group
        first, name = Polynomial.of(loop.counter), f"{loop.counter}_alone"
        alone = Loop(
            None,
            name,
            first,
            first + lanes,
            _untouchable(substituted(loop.body, loop.counter, Polynomial.of(name))),
        )
        return (If(binary("<=", Affine(start), Affine(stop)), group, (alone,)),)

    def _overtaking(
        self, common: Loop, start: Polynomial, stop: Polynomial, first: LaneAccess, second: LaneAccess
    ) -> list[Constraints]:
        def phases(each: LaneAccess) -> dict[int, list[Polynomial]]:
            """When it runs before the common part, in it, and after it."""
            if not each.access.path or each.access.path[0] is not common:
                return {2 if each.access.slot else 0: []}
            time = each.times[0] + each.lane * self.delay
            return {0: [start - time - 1], 1: [time - start, stop - time - 1], 2: [time - stop]}

        one, other = phases(first), phases(second)
        cases = [[*one[late], *other[early]] for late in one for early in other if early < late]
        if 1 in one and 1 in other:
            cases += [[*one[1], *other[1], *case] for case in in_lockstep(first, second, self.delay)]
        return [[*case, stop - start] for case in cases]


def _staged(block: Block, jammed: Loop) -> Block:
    staged: list[Statement] = []
    for is_loop, run in groupby(block, lambda statement: isinstance(statement, Loop)):
        if not is_loop:
            staged.append(EachLane(tuple(run)))
            continue
        for inner in run:
            assert isinstance(inner, Loop)
            if jammed.counter in inner.limit_names:
                raise Refusal(f"the limits of {inner.origin} depend on {jammed.origin}")
            staged.append(replace(inner, body=_staged(inner.body, jammed)))
    return tuple(staged)


def _unrolled(staged: Block, lanes: int, lane: Lane) -> Block:
    unrolled: list[Statement] = []
    for statement in staged:
        if isinstance(statement, EachLane):
            unrolled += [each for number in range(lanes) for each in lane(statement.body, number)]
            continue
        if isinstance(statement, Loop) and statement.known:
            (last,) = loops(lane((replace(statement, body=()),), lanes - 1))
            statement = replace(statement, known=tuple(dict.fromkeys((*statement.known, *last.known))))
        unrolled.append(with_blocks(statement, lambda inner: _unrolled(inner, lanes, lane)))
    return tuple(unrolled)


def _in_lane(counter: str, own: set[Var], lanes: int, block: Block, number: int) -> Block:
    """The last lane has the variables' own names, so that its values stay."""
    if number < lanes - 1:
        block = replaced(block, {each: Var(each.type, f"{each.name}_{counter}_{number}") for each in own})
    return substituted(block, counter, Polynomial.of(counter) + number)


def _untouchable(block: Block) -> Block:
    return with_loops(block, lambda loop, _: (replace(loop, origin=None),))


def _far_apart(loop: Loop) -> Element | None:
    """An element that has a row of its own in each lane."""
    for element, path in elements(loop.body):
        slope, row = element.offset.coefficient(loop.counter), element.row or ZERO
        inner = {each.counter for each in path}
        is_far = slope.names or abs(slope.constant) >= 1024 or loop.counter in row.names
        if is_far and inner & element.offset.names and inner.isdisjoint(row.names) and not element.indirect:
            for name in inner:
                found = substitution(name, ZERO)(element)
                assert isinstance(found, Element)
                element = found
            return element
    return None
