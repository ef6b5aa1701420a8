"""The part of a call that gives each OpenMP thread the iterations that the user's directive would.

Two static loops of one length share it out alike, so a loop that only counts tells a thread its share.
"""

from __future__ import annotations

from ctcc.loops.emit.function import slot
from ctcc.loops.emit.scalar import closed
from ctcc.loops.emit.statements import Lines, braced
from ctcc.loops.ir import FROM, TO, Nest
from ctcc.loops.read.worksharing import Worksharing

_OWN_SHARE = [
    f"long ctcc_trip, ctcc_trips = 0, {FROM}, {TO} = 0;",
    "#pragma omp for schedule(static) nowait",
    f"for (ctcc_trip = ctcc_low; ctcc_trip < ctcc_high; ctcc_trip++) {TO} = ctcc_trip + 1, ctcc_trips++;",
    f"{FROM} = {TO} - ctcc_trips;",
]


def with_limits(shared: Worksharing, limits: tuple[str, str], call: Lines) -> Lines:
    """For a `parallel for` the call tests all iterations. For a `for` each thread tests and runs its own.

    A thread whose test fails runs the user's loop, which gives it the same share.
    """
    low, high = (f"(long){closed(each)}" for each in limits)
    if shared.team is not None:
        inside = [f"long {FROM} = ctcc_low, {TO} = ctcc_high;", *call]
    else:
        inside = [*_OWN_SHARE, *braced("if (ctcc_trips)", call)]
    fits = f"if (0 <= {low} && {low} < {high} && {high} < {shared.most}L)"
    return braced(
        fits, [f"long ctcc_low = {low}, ctcc_high = {high} + {int(shared.includes_last)};", *inside]
    )


def in_a_team(clauses: str, run: str, nest: Nest, taken: Lines) -> Lines:
    """`taken` takes back a thread's totals."""
    # An integer total has a twin with the same text, which holds its first value.
    texts = {FROM, TO, *(each.text for each in nest.inputs if each.variable in nest.outputs)}
    own = [
        f"{slot(number, each.variable.type)} = {each.text};"
        for number, each in enumerate(nest.inputs)
        if each.text in texts
    ]
    work = braced("if (ctcc_trips)", [*own, f"{run}(ctcc_slots);", *taken])
    return [
        f"#pragma omp parallel firstprivate(ctcc_slots) {clauses}".rstrip(),
        *braced("", [*_OWN_SHARE, *work]),
    ]
