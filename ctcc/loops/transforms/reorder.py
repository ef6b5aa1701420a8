"""Interchange and tiling, of a loop and the one that is all of its body."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops import polyhedra
from ctcc.loops.dependence import ANY_DISTANCE, accesses, check_lanes, in_lockstep
from ctcc.loops.ir import LONG, Assign, Block, EachLane, Loop, Nest, Origin, Refusal, Var, extreme
from ctcc.loops.polynomial import ZERO, Polynomial
from ctcc.loops.scalars import assigned, check_none_carried, exposed, live_after, repeatable
from ctcc.loops.walk import Path, elements, loops, names_in, targets, with_loop
from ctcc.loops.work import CACHE_LINE, stride

STRIPS = "strips"
_ONE = Polynomial.of(1)


class Interchange(Struct, frozen=True):
    loop: Origin
    inner: Origin

    def __str__(self) -> str:
        return f"interchange {self.loop} and {self.inner}"

    def apply(self, nest: Nest) -> Nest:
        def change(loop: Loop, path: Path) -> Block:
            inner = _swappable(loop, path, nest)
            if loop.counter in inner.limit_names:
                raise Refusal(f"the limits of {inner.origin} depend on {loop.origin}")
            return (replace(inner, body=(replace(loop, body=inner.body),)),)

        return with_loop(nest, self.loop, change)


def proposals(nest: Nest) -> Iterator[Interchange]:
    """Each that makes the innermost loop go along more rows, or keep a sum; and any that is further out."""
    for loop in loops(nest.body):
        if not (loop.origin and (inner := sole_inner(loop)) and inner.origin):
            continue
        used = [each for each, _ in elements(inner.body)]
        now, then = (sum(stride(x, each.counter) == CACHE_LINE for x in used) for each in (inner, loop))
        sums = any(loop.counter not in names_in(each) for each in targets(inner.body) if each in used)
        if sole_inner(inner) if loops(inner.body) else (now and then <= now) or sums:
            yield Interchange(loop.origin, inner.origin)


class Tile(Struct, frozen=True):
    """All of `loop` runs for one strip of `inner` after another, so that what it reuses stays in cache.

    In a triangle, the iterations of `loop` that reach only into a part of the strip are a loop apart.
    """

    loop: Origin
    inner: Origin
    length: int

    def __str__(self) -> str:
        return f"tile {self.inner} by {self.length} around {self.loop}"

    def apply(self, nest: Nest) -> Nest:
        def change(loop: Loop, path: Path) -> Block:
            inner = _swappable(loop, path, nest)
            strips, strip = _in_strips(inner, *widest_limits(loop, inner), self.length)
            is_triangle = loop.counter in inner.limit_names
            rows = _around_diagonal(loop, inner, strip) if is_triangle else (replace(loop, body=(strip,)),)
            return (replace(strips, body=(*strips.body, *rows)),)

        return with_loop(nest, self.loop, change)


class StripMine(Struct, frozen=True):
    """It changes no order, but bounds what the steps after it move inwards."""

    loop: Origin
    length: int

    def __str__(self) -> str:
        return f"run {self.loop} in strips of {self.length}"

    def apply(self, nest: Nest) -> Nest:
        def change(loop: Loop, _: Path) -> Block:
            strips, strip = _in_strips(loop, loop.start, loop.stop, self.length)
            return (replace(strips, body=(*strips.body, strip)),)

        return with_loop(nest, self.loop, change)


def _in_strips(loop: Loop, first: Polynomial, last: Polynomial, length: int) -> tuple[Loop, Loop]:
    """The loop over the strips, which so far only works out each one's end, and the loop within one."""
    assert loop.origin
    name, end = f"{loop.counter}_strip", f"{loop.counter}_end"
    strip = replace(narrowed(loop), start=Polynomial.of(name), stop=Polynomial.of(end))
    ending = Assign(Var(LONG, end), extreme("<", strip.start + length, last))
    return Loop(loop.origin.with_part(STRIPS), name, first, last + (length - 1), (ending,), length), strip


def widest_limits(loop: Loop, inner: Loop) -> tuple[Polynomial, Polynomial]:
    """Those that `inner` has in the first or the last iteration of `loop`. No other goes beyond them."""
    slopes = {inner.start.coefficient(loop.counter), inner.stop.coefficient(loop.counter)}
    if slopes not in ({ZERO}, {ZERO, _ONE}):
        raise Refusal(f"{loop.origin} and {inner.origin} make neither a rectangle nor a triangle")
    return (
        inner.start.substituted(loop.counter, loop.start),
        inner.stop.substituted(loop.counter, loop.stop - 1),
    )


def narrowed(loop: Loop) -> Loop:
    """Ready to be given narrower limits."""
    return replace(loop, known=tuple(polyhedra.domain((loop,))))


def _around_diagonal(loop: Loop, inner: Loop, strip: Loop) -> Block:
    is_lower = loop.counter in inner.stop.names
    gap = (inner.stop if is_lower else inner.start) - loop.counter
    names = [f"{loop.counter}_{each}" for each in ("enters", "leaves")]
    limits = (
        Assign(Var(LONG, name), extreme("<", extreme(">", row, loop.start), loop.stop))
        for name, row in zip(names, (strip.start - gap + 1, strip.stop - gap), strict=True)
    )
    enters, leaves = map(Polynomial.of, names)
    part = replace(strip, stop=inner.stop) if is_lower else replace(strip, start=inner.start)
    whole = replace(narrowed(loop), body=(strip,))
    diagonal = replace(whole, origin=None, start=enters, stop=leaves, body=(part,))
    if is_lower:
        return *limits, diagonal, replace(whole, start=leaves)
    return *limits, replace(whole, stop=enters), diagonal


def sole_inner(loop: Loop) -> Loop | None:
    """With the assignments that come before it moved into it, if they give the same values there."""
    *before, inner = loop.body or (None,)
    ahead = repeatable(loop.body, loop.body)
    if not isinstance(inner, Loop) or len(ahead) < len(before):
        return None
    return replace(inner, body=(*ahead, *inner.body))


def _swappable(loop: Loop, path: Path, nest: Nest) -> Loop:
    if (inner := sole_inner(loop)) is None:
        raise Refusal(f"{loop.origin} holds more than one loop")
    check_none_carried(assigned(inner.body) & (exposed(inner.body) | live_after(loop, nest)), loop)
    staged = (replace(inner, body=(EachLane(inner.body),)),)
    check_lanes(loop, path, ANY_DISTANCE, accesses(staged, ()), in_lockstep)
    return inner
