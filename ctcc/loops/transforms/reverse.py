"""Reversal: a loop that goes down through memory runs upwards, so that its vectors need no shuffles."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops.dependence import ANY_DISTANCE, accesses, check_lanes
from ctcc.loops.ir import Block, Loop, Nest, Origin
from ctcc.loops.scalars import assigned, check_none_carried, exposed, live_after
from ctcc.loops.walk import Path, elements, loops, substituted, with_loop


class Reverse(Struct, frozen=True):
    loop: Origin

    def __str__(self) -> str:
        return f"reverse {self.loop}"

    def apply(self, nest: Nest) -> Nest:
        def change(loop: Loop, path: Path) -> Block:
            check_none_carried(assigned(loop.body) & (exposed(loop.body) | live_after(loop, nest)), loop)
            check_lanes(loop, path, ANY_DISTANCE, accesses(loop.body, ()), lambda *_: [[]])
            mirrored = loop.start + loop.stop - 1 - loop.counter
            return (replace(loop, body=substituted(loop.body, loop.counter, mirrored)),)

        return with_loop(nest, self.loop, change)


def proposals(nest: Nest) -> Iterator[Reverse]:
    for loop in loops(nest.body):
        slopes = [each.offset.coefficient(loop.counter).constant for each, _ in elements(loop.body)]
        if loop.origin and not loops(loop.body) and sum(slopes) < 0:
            yield Reverse(loop.origin)
