"""Leaves a loop over integers to the compiler's vectoriser. Their sums may take any order."""

from __future__ import annotations

from msgspec import Struct

from ctcc.loops.dependence import accesses, check_lanes, in_lockstep
from ctcc.loops.ir import EachLane, Element, Loop, Nest, Origin, Refusal, Var, Vector
from ctcc.loops.transforms.vectorise import in_lanes
from ctcc.loops.walk import placed, statements, targets, values

_MOST_LANES = 32


class Retarget(Struct, frozen=True):
    loop: Origin

    def __str__(self) -> str:
        return f"let the compiler vectorise {self.loop}"

    def apply(self, nest: Nest) -> Nest:
        if not has_only_integers(nest):
            raise Refusal(
                "the compiler's vectoriser may raise floating-point exceptions that the loop does not"
            )
        for loop, path in placed(nest.body):
            if isinstance(loop, Loop) and loop.origin == self.loop:
                lanes = in_lanes(loop, nest)
                check_lanes(loop, path, _MOST_LANES, accesses(lanes.body, lanes.shared), in_lockstep)
                for each in statements(lanes.body):
                    if isinstance(each, EachLane) and not _only_accumulates(each, loop):
                        raise Refusal(f"each step of {loop.origin} waits for the iteration before")
        return nest


def has_only_integers(nest: Nest) -> bool:
    is_plain = not any(isinstance(each, Vector) for each in statements(nest.body))
    return is_plain and not any(part.type.is_float for part in values(nest.body))


def _only_accumulates(serial: EachLane, loop: Loop) -> bool:
    """Each statement updates one total, which nothing else reads."""
    totals = [set(targets((each,))) for each in serial.body]
    everything = set().union(*totals)
    return all(
        len(own) == 1
        and all(
            isinstance(each, Var) or (isinstance(each, Element) and loop.counter not in each.offset.names)
            for each in own
        )
        and everything.intersection(values((statement,))) == own
        for statement, own in zip(serial.body, totals, strict=True)
    )
