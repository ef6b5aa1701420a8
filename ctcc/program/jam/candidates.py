"""The nests that are worth jamming, judged from the source alone."""

from __future__ import annotations

from ctcc.program.pragmas import JAM_LANES
from ctcc.program.syntax import function_kind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.program.jam.nest import Nest
    from ctcc.program.loops import Loop
    from ctcc.program.source import Source

# Lanes × operations in the body. Past this the registers run out, and a build takes many seconds.
_MOST_JAMMED_OPERATIONS = 200
# Jamming multiplies the code, so it is kept for a unit's few heaviest nests.
_MOST_NESTS = 4
_LEAST_WEIGHT = 1 / 8
# A compiler unrolls a constant loop this short, and the loop around it is then the innermost.
_FEWEST_TRIPS = 16
_LANES_AROUND_SHORT_LOOPS = 4  # whose bodies the compiler multiplies too
# These can set only one value of errno, so the order of their calls does not show.
_ONE_ERROR = (b"sqrt", b"sqrtf")


def useful_lanes(innermost: Loop) -> list[int]:
    if _is_stream(innermost) and not innermost.features["outer_reuse_share"]:
        return []
    most = _MOST_JAMMED_OPERATIONS / max(1, innermost.features["operations"])
    most = min(most, _LANES_AROUND_SHORT_LOOPS) if _is_short(innermost) else most
    return [lanes for lanes in JAM_LANES.values() if lanes <= most]


def can_gain(innermost: Loop, nest: Nest) -> bool:
    """Jamming hides the latency of a sum or a stride. A stream has neither, but may share its stores."""
    if _is_short(innermost) and nest.has_unrolled:
        return any(map(nest.has_sum, nest.innermost))
    return not _is_stream(innermost) or any(map(nest.is_accumulation, nest.innermost))


def nests_to_jam(source: Source, language: str, loops: list[Loop]) -> dict[int, int]:
    """By the index of each innermost loop that would gain, that of the nearest loop to jam around it."""
    innermost = sorted((loop for loop in loops if loop.innermost), key=lambda loop: -loop.weight)
    around = {
        loops.index(loop): places
        for loop in innermost[:_MOST_NESTS]
        if loop.weight >= _LEAST_WEIGHT * innermost[0].weight and useful_lanes(loop)
        if not _is_short(_after_unrolling(loops, loop))
        if (places := [place for place in enclosing(loops, loop) if _may_qualify(loops[place], loop)])
    }
    if not around:
        return {}
    # Few units get this far, and only they pay for the import.
    from ctcc.program.jam.rewrite import trial_jams

    jams = trial_jams(source, language, {loops[place].key for places in around.values() for place in places})
    nests = {jam.key: jam.nest for jam in jams}
    chosen = {
        index: [each for each in places if _is_sound(loops[each], loops[index], nests.get(loops[each].key))]
        for index, places in around.items()
    }
    # Lanes that run wholly side by side gain the most.
    return {
        index: min(places, key=lambda place: bool(nests[loops[place].key].in_turn))
        for index, places in chosen.items()
        if places
    }


def enclosing(loops: list[Loop], innermost: Loop) -> list[int]:
    """The two loops around it that may be jammed, nearest first."""
    parent = _after_unrolling(loops, innermost).parent
    return [] if parent is None else [each for each in (parent, loops[parent].parent) if each is not None]


def _after_unrolling(loops: list[Loop], innermost: Loop) -> Loop:
    """The loop that a short sum leaves innermost."""
    loop = innermost
    while innermost.features["float_reductions"] and _is_short(loop) and loop.parent is not None:
        loop = loops[loop.parent]
    return loop


def _is_stream(loop: Loop) -> bool:
    return bool(loop.features["vectorisable"]) and not loop.features["strided_share"]


def _is_short(loop: Loop) -> bool:
    return bool(loop.features["known_trip_count"]) and 2 ** loop.features["log_trip_count"] <= _FEWEST_TRIPS


def _may_qualify(loop: Loop, innermost: Loop) -> bool:
    features = loop.features
    has_floats = features["float_share"] + features["double_share"] > 0
    is_carried = features["carried_dependences"] and not innermost.features["carried_dependences"]
    return (
        has_floats
        and bool(features["counted"])
        and not (features["exits"] or features["openmp"] or is_carried)
    )


def _is_sound(loop: Loop, innermost: Loop, nest: Nest | None) -> bool:
    if nest is None or not can_gain(innermost, nest) or (_is_short(innermost) and not nest.has_unrolled):
        return False
    # With a carried dependence the test would fail for every group, and cost more than the loop.
    if nest.lanes_collide() or (loop.features["carried_dependences"] and not nest.is_skewed):
        return False
    called = {name.removeprefix("std::").encode() for name in nest.reordered_calls()}
    return not any(function_kind(name) == "math" for name in called.difference(_ONE_ERROR))
