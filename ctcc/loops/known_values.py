"""The inputs that let the user's compiler beat generated code, if it knows their values at the call."""

from __future__ import annotations

from msgspec import Struct

from ctcc.loops.build import Build
from ctcc.loops.ir import CAST, Expr, Nest, Op
from ctcc.loops.schedule import Schedule
from ctcc.loops.transforms.vectorise import Vectorise
from ctcc.loops.walk import loops, names_in, values

_LONGEST_WRITTEN_OUT = 16
_USUAL_POWERS_OF_TWO = (0.25, 0.5, 2, 4, 8, 16, 32, 64, 128, 256)


class Known(Struct, frozen=True):
    """The user's loop runs if the compiler knows all these inputs, and `test` holds of the first, `{0}`."""

    inputs: frozenset[str]
    test: str = ""


def better_if_known(nest: Nest, schedule: Schedule, build: Build) -> list[Known]:
    """It divides by a constant with a product or a shift, and writes out a short inner loop."""
    given = {each.variable.name for each in nest.inputs}
    found = []
    for value in values(nest.body):
        if (
            isinstance(value, Op)
            and value.operator in ("/", "%")
            and (names := names_in(value.operands[1]))
            and names <= given
        ):
            if not value.type.is_float:
                found.append(Known(names))
            elif _is_plain(value.operands[1]):
                found.append(Known(names, " || ".join(f"{{0}} == {each}" for each in _USUAL_POWERS_OF_TWO)))
    around = {step.loop for step in schedule.steps if isinstance(step, Vectorise)}
    is_in_vectors = any(loop.origin in around and loops(loop.body) for loop in loops(nest.body))
    for loop in loops(nest.body)[1:] if build.vectorises_any_length and not is_in_vectors else ():
        if not loops(loop.body) and len(names := (loop.stop - loop.start).names) == 1 and names <= given:
            found.append(Known(names, f"{{0}} <= {_LONGEST_WRITTEN_OUT}"))
    return list(dict.fromkeys(found))


def _is_plain(value: Expr) -> bool:
    return len(names_in(value)) == 1 and (
        not isinstance(value, Op) or (value.operator == CAST and _is_plain(value.operands[0]))
    )
