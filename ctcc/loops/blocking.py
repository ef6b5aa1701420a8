"""Ways to work on blocks of data that stay in cache: tiles, packed copies, and tiles of time."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops.ir import BUFFER, BUFFER_BYTES, Block, Element, Expr, Loop, Nest, Origin, Refusal
from ctcc.loops.orders import Order
from ctcc.loops.polynomial import Polynomial
from ctcc.loops.schedule import Step
from ctcc.loops.transforms.jam import Jam
from ctcc.loops.transforms.pack import Pack, packable
from ctcc.loops.transforms.reorder import Interchange, StripMine, Tile, sole_inner, widest_limits
from ctcc.loops.transforms.skew import Skew
from ctcc.loops.transforms.vectorise import Vectorise
from ctcc.loops.walk import direct_loops, elements, loops, names_in, replaced, targets
from ctcc.loops.work import CACHE_LINE, stride

STRIP_BYTES = (256, 128, 512, 1024)  # the usual one first
# With fewer rows or columns, a copy costs more than it saves.
_LEAST_ROWS, _LEAST_COLUMNS = 16, 16
# Where a product reads both matrices down their columns, this many rows' pages and lines stay at hand.
_ROWS_AT_HAND = 128


class Tiling(Struct, frozen=True, eq=False):
    """All of `outer` runs for one strip of `across`. In a product, `along` is the third loop."""

    outer: Loop
    across: Loop
    along: Loop | None
    element_size: int
    packable: tuple[Element, ...] = ()

    @property
    def sums_in_strips(self) -> bool:
        """The third loop was the source's first, and would now go through all of its rows each time."""
        numbers = [_origin(each).number for each in (self.outer, self.across, self.along) if each]
        return bool(self.packable) and numbers[-1] == min(numbers)

    def lanes(self, packs: bool) -> list[tuple[Step, ...]]:
        """What suits it, without the numbers."""
        stored = [each for each in targets(self.across.body) if isinstance(each, Element)]
        pairs = [(self.outer, self.across)]
        if self.along and not packs and any(self.along.counter in names_in(each) for each in stored):
            pairs = [(self.across, self.along)]
        return [
            (*jam, Vectorise(_origin(inner)))
            for outer, inner in pairs
            for jam in ((Jam(_origin(outer), 0),), ())
        ]


class Blocking(Struct, frozen=True, cache_hash=True):
    tilings: tuple[Tiling, ...] = ()
    packs: bool = False
    strip_bytes: int = 0
    skewed: Origin | None = None

    def length(self, tiling: Tiling) -> int:
        return self.strip_bytes // tiling.element_size

    def steps(self, order: Order, vector_size: int) -> tuple[Step, ...]:
        """With those of the order."""
        if self.skewed:
            return *order.steps, Skew(self.skewed)
        steps = list(order.steps)
        for each in self.tilings:
            moves = [place for place, step in enumerate(steps) if isinstance(step, Interchange)]
            if each.along and each.sums_in_strips and moves:
                steps.insert(moves[0], StripMine(_origin(each.along), _ROWS_AT_HAND))
            steps.append(tile := Tile(_origin(each.outer), _origin(each.across), self.length(each)))
            if self.packs and each.along and each.packable:
                steps.append(Pack(_origin(each.along), tile, vector_size, each.packable))
        return tuple(steps)

    def conditions(self, order: Order) -> tuple[Polynomial, ...]:
        """All must be at least 0 where it runs. One keeps a copy within its buffer."""
        found = []
        steps = self.steps(order, 0)
        for each in self.tilings if self.packs else ():
            first, last = widest_limits(each.outer, each.across)
            found += [each.outer.stop - each.outer.start - _LEAST_ROWS, last - first - _LEAST_COLUMNS]
            if each.along and StripMine(_origin(each.along), _ROWS_AT_HAND) not in steps:
                row_bytes = self.strip_bytes * len(each.packable)
                found.append((each.along.start - each.along.stop) * row_bytes + BUFFER_BYTES)
        if any(not each.names and each.constant < 0 for each in found):
            raise Refusal("its matrices are too small or too long to be copied")
        return tuple(dict.fromkeys(each for each in found if each.names))

    def as_read(self, nest: Nest) -> Nest:
        """With the packed copies in the place of their arrays, for estimates only."""
        copies: dict[Expr, Expr] = {}
        for each in self.tilings if self.packs else ():
            assert each.along
            place = (
                Polynomial.of(each.along.counter) * STRIP_BYTES[0]
                + Polynomial.of(each.across.counter) * each.element_size
            )
            copies |= {
                old: Element(old.type, f"{BUFFER}{number}", place, old.text)
                for number, old in enumerate(each.packable)
            }
        return replace(nest, body=replaced(nest.body, copies)) if copies else nest


NO_BLOCKING = Blocking()


def blockings_of(nest: Nest) -> Iterator[Blocking]:
    """Each with the usual strip."""
    if tilings := tuple(_tilings(nest.body, is_outermost=True)):
        can_pack = all(each.packable for each in tilings)
        for packs, strip in product((False, True)[: 1 + can_pack], STRIP_BYTES[:1]):
            yield Blocking(tilings, packs, strip)
    root = loops(nest.body)[0]
    swept = [each for each, path in elements(root.body) if path and path[0].counter in names_in(each)]
    if swept and not any(root.counter in names_in(each) for each in swept):
        yield Blocking(skewed=root.origin)


def _tilings(block: Block, is_outermost: bool) -> Iterator[Tiling]:
    for outer in direct_loops(block):
        across = sole_inner(outer)
        found = across and (_of_product(outer, across) if is_outermost else None)
        if found := found or (across and _of_transposition(outer, across)):
            yield found
        else:
            yield from _tilings(outer.body, is_outermost=False)


def _of_product(outer: Loop, across: Loop) -> Tiling | None:
    """Where each iteration of `outer` reads a matrix again."""
    for element, path in elements(across.body):
        names = names_in(element)
        if len(path) == 1 and outer.counter not in names and {across.counter, path[0].counter} <= names:
            found = tuple(packable(outer, across, path[0], outer.body))
            stored = [each for each in targets(path[0].body) if isinstance(each, Element)]
            is_sum = not any(path[0].counter in names_in(each) for each in stored)
            return Tiling(outer, across, path[0], (found or (element,))[0].type.size, found * is_sum)
    return None


def _of_transposition(outer: Loop, across: Loop) -> Tiling | None:
    """Where the inner loop goes down a column."""
    for element, _ in elements(across.body) if not loops(across.body) else ():
        if stride(element, across.counter) == CACHE_LINE > stride(element, outer.counter) > 0:
            return Tiling(outer, across, None, element.type.size)
    return None


def _origin(loop: Loop) -> Origin:
    assert loop.origin
    return loop.origin
