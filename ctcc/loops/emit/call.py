"""The text that goes before the user's loop, which becomes the `else` branch of a call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ctcc.loops.emit import threads
from ctcc.loops.emit.function import RUN, slot
from ctcc.loops.emit.scalar import closed
from ctcc.loops.emit.statements import Lines, braced
from ctcc.loops.ir import FROM, POINTER, TO, For, Input
from ctcc.loops.read.statements import ReadNest
from ctcc.loops.scalars import assigned, exposed, surely_assigned

if TYPE_CHECKING:
    from ctcc.loops.optimise import Optimised

# The distance between a loop's limits is its length times its step, which for a pointer is in bytes.
_LONGEST_STEP = 64


def call_lines(
    entry: str, read: ReadNest, optimised: Optimised, also: Sequence[str] = (), instance_test: str = ""
) -> Lines:
    """`also` are further conditions for the call. Another instance of a template does not even compile it."""
    nest = optimised.rewritten.nest
    texts = {each.variable.name: each.text for each in nest.inputs}
    tests = [*also, *read.premises]
    shared = read.worksharing
    limits = (FROM, TO) if shared else read.limits
    if limits and optimised.least_trips > 1:
        # The compiler drops a call that is never made.
        low, high = map(closed, limits)
        length = f"(long)((unsigned long){high}" + f" - (unsigned long){low}" * (low != "0") + ")"
        tests.insert(0, f"{length} >= {optimised.least_trips - 2}")
        if optimised.least_known_trips > optimised.least_trips:
            steps = any(each.steps for each in read.nest.body if isinstance(each, For))
            short = optimised.least_known_trips * (_LONGEST_STEP if steps else 1)
            tests.append(f"!(__builtin_constant_p({length}) && {length} < {short})")
    for text in (closed(texts[each.name]) for each in optimised.problem.signed_zeros):
        tests.append(f"({text} != 0 || !__builtin_signbit({text}))")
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
    if shared and shared.team is not None:
        taken = threads.in_a_team(shared.team, entry + RUN, nest, taken)
    calling += braced("if (ctcc_done)", taken) if taken else []
    calling = _when(tests, calling)
    if shared and read.limits:
        calling = threads.with_limits(shared, read.limits, calling)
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
