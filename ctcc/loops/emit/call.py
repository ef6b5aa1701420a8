"""The text that goes before the user's loop, which becomes the `else` branch of a call."""

from __future__ import annotations

from collections.abc import Sequence

from ctcc.loops.emit.function import slot
from ctcc.loops.emit.scalar import closed
from ctcc.loops.emit.statements import Lines, braced
from ctcc.loops.ir import POINTER, Input
from ctcc.loops.optimise import Optimised
from ctcc.loops.read.statements import ReadNest
from ctcc.loops.scalars import assigned, exposed, surely_assigned


def call_lines(
    entry: str, read: ReadNest, optimised: Optimised, also: Sequence[str] = (), instance_test: str = ""
) -> Lines:
    """`also` are further conditions for the call. Another instance of a template does not even compile it."""
    nest = optimised.rewritten.nest
    texts = {each.variable.name: each.text for each in nest.inputs}
    tests = [*also, *read.premises]
    if read.limits and optimised.least_trips > 1:
        # The compiler drops a call that is never made.
        low, high = map(closed, read.limits)
        length = f"(unsigned long){high}" + f" - (unsigned long){low}" * (low != "0")
        tests.insert(0, f"(long)({length}) >= {optimised.least_trips - 2}")
    for known in optimised.unless_known:
        names = [closed(texts[name]) for name in sorted(known.inputs)]
        holds = [
            *(f"__builtin_constant_p({name})" for name in names),
            *([f"({known.test.format(*names)})"] if known.test else []),
        ]
        tests.append(f"!({' && '.join(holds)})")
    # A variable that the nest assigns first may have no value yet.
    unset = (assigned(read.nest.body) - exposed(read.nest.body)) - (
        nest.outputs - surely_assigned(read.nest.body)
    )
    given = [
        f"{slot(number, each.variable.type)} = {'0' if each.variable in unset else _handed(each)};"
        for number, each in enumerate(nest.inputs)
    ]
    taken = [
        f"{each.text} = (__typeof__({each.text})){slot(number, each.variable.type)};"
        for number, each in enumerate(nest.inputs)
        if each.variable in nest.outputs
    ]
    calling = [f"ctcc_slot ctcc_slots[{max(len(given), 1)}];", *given, f"ctcc_done = {entry}(ctcc_slots);"]
    calling += braced("if (ctcc_done)", taken) if taken else []
    calling = _when(tests, calling)
    calling = braced(f"if constexpr ({instance_test})", calling) if instance_test else calling
    body = ["int ctcc_done = 0;", *calling, "ctcc_done;"]
    first, *middle, _ = braced("if (__extension__ (", body)
    return [first.replace("( {", "({"), *middle, "})) {", "} else"]


def _when(tests: list[str], lines: Lines) -> Lines:
    if not tests:
        return braced("", lines)
    *first, last = [f"if ({tests[0]}", *(f"    && {each}" for each in tests[1:])]
    return [*first, *braced(f"{last})", lines)]


def _handed(given: Input) -> str:
    kind = given.variable.type
    return given.text if kind.is_float else f"({'void *' if kind == POINTER else 'long'}){closed(given.text)}"
