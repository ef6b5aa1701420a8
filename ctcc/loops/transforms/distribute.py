"""Distribution: each piece of a loop's body gets a loop of its own, which can then be reordered."""

from __future__ import annotations

from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops.dependence import check_order, lies_in_an_earlier_piece
from ctcc.loops.ir import Block, EachLane, Loop, Nest, Origin, Refusal
from ctcc.loops.scalars import (
    assigned,
    check_none_carried,
    exposed,
    live_after,
    repeatable,
    without_dead_assignments,
)
from ctcc.loops.walk import Path, with_loop


class Distribute(Struct, frozen=True):
    """A piece is an inner loop, or the statements between two. Pieces that share a variable stay together."""

    loop: Origin

    def __str__(self) -> str:
        return f"distribute {self.loop}"

    def apply(self, nest: Nest) -> Nest:
        return with_loop(nest, self.loop, lambda loop, path: self._distributed(loop, path, nest))

    def _distributed(self, loop: Loop, path: Path, nest: Nest) -> Block:
        check_none_carried(assigned(loop.body) & (exposed(loop.body) | live_after(loop, nest)), loop)
        ahead = repeatable(loop.body, loop.body)
        pieces = _pieces(loop.body[len(ahead) :])
        if len(pieces) < 2:
            raise Refusal(f"the body of {self.loop} is one piece")
        check_order(loop, path, tuple(map(EachLane, pieces)), lies_in_an_earlier_piece)
        return tuple(
            replace(loop, origin=self.loop.with_part(number), body=_with_needed(ahead, piece))
            for number, piece in enumerate(pieces)
        )


def _pieces(block: Block) -> list[Block]:
    pieces: list[Block] = []
    for is_loop, run in groupby(block, lambda statement: isinstance(statement, Loop)):
        for piece in [(each,) for each in run] if is_loop else [tuple(run)]:
            while exposed(piece) & assigned(sum(pieces, ())):
                piece = (*pieces.pop(), *piece)
            pieces.append(piece)
    return pieces


def _with_needed(ahead: Block, piece: Block) -> Block:
    return *without_dead_assignments(ahead, exposed(piece)), *piece
