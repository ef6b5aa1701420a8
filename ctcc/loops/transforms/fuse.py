"""Fusion: two loops with the same limits become one, which reads their data once and overlaps their sums."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops.dependence import check_order, lies_in_an_earlier_piece
from ctcc.loops.ir import Block, EachLane, Loop, Nest, Origin, Refusal, Statement, Var
from ctcc.loops.polynomial import Polynomial
from ctcc.loops.scalars import assigned, can_pass, check_none_carried, exposed, read_in, surely_assigned
from ctcc.loops.walk import Path, direct_loops, loops, substituted, with_loop


class Fuse(Struct, frozen=True):
    """`first` and `second` lie in the body of `loop`. What lies between them moves out of the way."""

    loop: Origin
    first: Origin
    second: Origin

    def __str__(self) -> str:
        return f"fuse {self.first} and {self.second}"

    def apply(self, nest: Nest) -> Nest:
        return with_loop(nest, self.loop, lambda loop, path: (self._fused(loop, (*path, loop)),))

    def _fused(self, around: Loop, path: Path) -> Loop:
        places = {
            each.origin: (place, each) for place, each in enumerate(around.body) if isinstance(each, Loop)
        }
        (start, first), (end, second) = places[self.first], places[self.second]
        earlier, later = _moved_aside(around.body[start + 1 : end], first, second)
        # A variable that both use must be set anew in each iteration of each.
        used = [assigned(each.body) | read_in(each.body) for each in (first, second)]
        common = used[0] & used[1] & assigned((first, second))
        check_none_carried(common - _temporaries(first) | common - _temporaries(second), first)
        body = substituted(second.body, second.counter, Polynomial.of(first.counter))
        check_order(first, path, (EachLane(first.body), EachLane(body)), lies_in_an_earlier_piece)
        fused = replace(first, body=(*first.body, *body))
        return replace(around, body=(*around.body[:start], *earlier, fused, *later, *around.body[end + 1 :]))


def _temporaries(loop: Loop) -> set[Var]:
    return surely_assigned(loop.body) - exposed(loop.body)


def _moved_aside(between: Block, first: Loop, second: Loop) -> tuple[Block, Block]:
    earlier: list[Statement] = []
    later: list[Statement] = []
    for each in between:
        if can_pass(each, (first, *later)):
            earlier.append(each)
        elif can_pass(each, (second,)):
            later.append(each)
        else:
            raise Refusal(f"{second.origin} needs a result of {first.origin}")
    return tuple(earlier), tuple(later)


def proposals(nest: Nest) -> Iterator[Fuse]:
    for around in loops(nest.body):
        for first, second in pairwise(direct_loops(around.body)):
            is_alike = (first.start, first.stop) == (second.start, second.stop)
            if (
                around.origin
                and first.origin
                and second.origin
                and is_alike
                and not loops((*first.body, *second.body))
            ):
                yield Fuse(around.origin, first.origin, second.origin)
