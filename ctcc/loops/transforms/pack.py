"""Packing: what every iteration around a strip reads again is first copied into consecutive memory."""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops.ir import BUFFER, Assign, Block, Element, Expr, Loop, Nest, Origin, Refusal
from ctcc.loops.polynomial import Polynomial
from ctcc.loops.transforms.reorder import STRIPS, Tile
from ctcc.loops.transforms.vectorise import Vectorise
from ctcc.loops.walk import (
    direct_loops,
    loops,
    names_in,
    replaced,
    sure_parts,
    with_loop,
    written_arrays,
)
from ctcc.loops.work import CACHE_LINE, stride

_MOST_ELEMENTS = 4


class Pack(Struct, frozen=True):
    """After `tile`. The buffer gets a row for each iteration of `loop`: its caller sees that they fit."""

    loop: Origin
    tile: Tile
    vector_size: int
    elements: tuple[Element, ...]

    def __str__(self) -> str:
        return "pack " + " and ".join(dict.fromkeys(f"`{each.text}`" for each in self.elements))

    @property
    def row_bytes(self) -> int:
        return self.tile.length * sum(each.type.size for each in self.elements)

    def apply(self, nest: Nest) -> Nest:
        copying = self.tile.inner.with_part("packing")
        return Vectorise(copying, size=self.vector_size).apply(
            with_loop(
                nest, self.tile.inner.with_part(STRIPS), lambda strips, _: self._packed(strips, copying)
            )
        )

    def _packed(self, strips: Loop, copying: Origin) -> Block:
        ending, *rows = strips.body
        own = {each.origin: each for each in loops(strips.body)}
        outer, across, along = own[self.tile.loop], own[self.tile.inner], own[self.loop]
        if not set(self.elements) <= set(packable(outer, across, along, strips.body)):
            raise Refusal(f"what {self.loop} reads cannot be copied ahead")
        size = self.elements[0].type.size
        row, column = -along.start + along.counter, (Polynomial.of(across.counter) - strips.counter) * size
        places: dict[Expr, Expr] = {}
        copies = []
        for number, each in enumerate(self.elements):
            inside = column + number * self.tile.length * size
            offset = row * self.row_bytes + inside
            places[each] = copy = Element(each.type, BUFFER, offset, each.text, subscripts=(row, inside))
            copies.append(Assign(copy, each))
        assert isinstance(ending, Assign)
        start, stop = Polynomial.of(strips.counter), Polynomial.of(*names_in(ending.target))
        order = [
            Loop(None, along.counter, along.start, along.stop, ()),
            Loop(copying, across.counter, start, stop, ()),
        ]
        first, second = order if stride(self.elements[0], across.counter) < CACHE_LINE else order[::-1]
        packing = replace(first, body=(replace(second, body=tuple(copies)),))
        return (replace(strips, body=(ending, packing, *replaced(tuple(rows), places))),)


def packable(outer: Loop, across: Loop, along: Loop, around: Block) -> list[Element]:
    """What is sure to be read for each pair of iterations of the inner two, whichever `outer` is at."""
    counters, stored = {outer.counter, across.counter, along.counter}, written_arrays(around)
    if along not in direct_loops(across.body) or loops(along.body) or counters & along.limit_names:
        return []
    sure = {part for each in along.body if isinstance(each, Assign) for part in sure_parts(each.value)}
    found = sorted(
        (
            each
            for each in sure
            if isinstance(each, Element) and each.type.is_float and not each.indirect
            if each.array not in stored and names_in(each) & counters == {across.counter, along.counter}
        ),
        key=lambda each: (each.array, str(each.row), str(each.offset)),
    )
    return found if len({each.type for each in found}) == 1 and len(found) <= _MOST_ELEMENTS else []
