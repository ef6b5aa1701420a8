"""Interchange and tiling, of a loop and the one that is all of its body."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ctcc.loops.dependence import ANY_DISTANCE, accesses, check_lanes, in_lockstep
from ctcc.loops.ir import (
    LONG,
    SELECT,
    Affine,
    Assign,
    Block,
    EachLane,
    Element,
    Loop,
    Nest,
    Op,
    Origin,
    Refusal,
    Var,
    binary,
)
from ctcc.loops.polynomial import Polynomial
from ctcc.loops.scalars import assigned, exposed, live_after, may_set_errno
from ctcc.loops.walk import Path, elements, targets, with_loops


@dataclass(frozen=True)
class Interchange:
    loop: Origin
    inner: Origin

    def __str__(self) -> str:
        return f"interchange {self.loop} and {self.inner}"

    def apply(self, nest: Nest) -> Nest:
        def change(loop: Loop, path: Path) -> Block:
            if loop.origin != self.loop:
                return (loop,)
            inner = _swappable(loop, path, nest)
            return (replace(inner, body=(replace(loop, body=inner.body),)),)

        return replace(nest, body=with_loops(nest.body, change))


@dataclass(frozen=True)
class Tile:
    """All of `loop` runs for one strip of `inner` after another, so that what it reuses stays in cache."""

    loop: Origin
    inner: Origin
    length: int

    def __str__(self) -> str:
        return f"tile {self.inner} by {self.length} around {self.loop}"

    def apply(self, nest: Nest) -> Nest:
        def change(loop: Loop, path: Path) -> Block:
            if loop.origin != self.loop:
                return (loop,)
            inner = _swappable(loop, path, nest)
            strip, end = f"{inner.counter}_strip", Var(LONG, f"{inner.counter}_end")
            whole, stop = Affine(Polynomial.of(strip) + self.length), Affine(inner.stop)
            ending = Assign(end, Op(LONG, SELECT, (binary("<", whole, stop), whole, stop)))
            within = replace(inner, start=Polynomial.of(strip), stop=Polynomial.of(end.name))
            body = (ending, replace(loop, body=(within,)))
            return (Loop(None, strip, inner.start, inner.stop + (self.length - 1), body, self.length),)

        return replace(nest, body=with_loops(nest.body, change))


def sole_inner(loop: Loop) -> Loop | None:
    """With the assignments that come before it moved into it, if they give the same values there."""
    *before, inner = loop.body or (None,)
    if not isinstance(inner, Loop) or loop.counter in inner.limit_names:
        return None
    ahead = tuple(each for each in before if isinstance(each, Assign) and isinstance(each.target, Var))
    stored = {each.array for each in targets(inner.body) if isinstance(each, Element)}
    is_changed = any(each.array in stored for each, _ in elements(ahead)) or assigned(ahead) & assigned(
        inner.body
    )
    if len(ahead) < len(before) or is_changed or any(may_set_errno(each.value) for each in ahead):
        return None
    return replace(inner, body=(*ahead, *inner.body))


def _swappable(loop: Loop, path: Path, nest: Nest) -> Loop:
    if (inner := sole_inner(loop)) is None:
        raise Refusal(f"{loop.origin} holds more than one loop of fixed limits")
    if carried := assigned(inner.body) & (exposed(inner.body) | live_after(loop, nest)):
        raise Refusal(f"`{min(each.name for each in carried)}` carries a value through {loop.origin}")
    staged = (replace(inner, body=(EachLane(inner.body),)),)
    check_lanes(loop, path, ANY_DISTANCE, accesses(staged, ()), in_lockstep)
    return inner
