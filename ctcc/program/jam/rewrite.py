"""Unroll-and-jam as one insertion after a loop's header: `if (many iterations were run) {} else`."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ctcc.program.jam.guard import Guard
from ctcc.program.jam.lanes import ACCUMULATING_LANES, Lanes, Line
from ctcc.program.jam.nest import Nest
from ctcc.program.jam.surroundings import Surroundings
from ctcc.program.jam.tree import Unjammable
from ctcc.program.pragmas import JAM_LANES
from ctcc.program.source import Source

LoopKey = tuple[str, int, int]

# What is left after the wide groups goes in narrower ones.
_NARROW_LANES = (4, 2)
# The most where rows would evict each other, and where each lane adds to what is left to do in turn.
_FEW_LANES = 4
_MOST_SKEWED_LANES = 8


class Jam(NamedTuple):
    """`lines` go at `offset` in the source's code. The user's own body follows them, untouched."""

    key: LoopKey
    offset: int
    lines: list[Line]
    nest: Nest


def trial_jams(source: Source, language: str, keys: Iterable[LoopKey]) -> list[Jam]:
    """Of the loops that qualify, with the fewest lanes. The compiler may yet rule one out by its types."""
    return list(plan_jams(source, language, {key: [next(iter(JAM_LANES))] for key in keys}).values())


def plan_jams(source: Source, language: str, directives: dict[LoopKey, list[str]]) -> dict[int, Jam]:
    """By the offset of its keyword, the rewrite of each loop that is told to jam, and qualifies."""
    source.check_size()
    surroundings = Surroundings(source, language)
    keys = {offset: key for offset, _, key in source.loop_keywords()}

    def pragmas(offset: int) -> list[str]:
        return [line for line in directives.get(keys[offset], []) if line not in JAM_LANES]

    jams = {}
    for offset, key in keys.items():
        lanes = max((JAM_LANES.get(line, 0) for line in directives.get(key, [])), default=0)
        if not lanes:
            continue
        try:
            nest = Nest(surroundings, offset)
            lines = _jammed(nest, _widest(nest, lanes), pragmas)
        except (Unjammable, RecursionError):
            continue
        jams[offset] = Jam(key, nest.loop.body_offset, lines, nest)
    return jams


def _widest(nest: Nest, lanes: int) -> int:
    if nest.is_skewed:  # These lanes keep little in registers, and each waits long for its last result.
        return min(2 * lanes, _MOST_SKEWED_LANES)
    if all(map(nest.is_accumulation, nest.innermost)):
        return min(lanes, ACCUMULATING_LANES)
    return min(lanes, _FEW_LANES) if nest.common else lanes


def _jammed(nest: Nest, lanes: int, pragmas: Callable[[int], list[str]]) -> list[Line]:
    guard, loop = Guard(nest, lanes), nest.loop

    def placed(*texts: str) -> list[Line]:
        return [(loop.offset, text) for text in texts]

    def groups(count: int, condition: str, body: list[Line]) -> list[Line]:
        step = f"ctcc_count -= {count}, {nest.lane.form} {loop.sign}= {count}"
        return placed(f"for (; {condition} && ctcc_count >= {count}; {step}) {{") + body + placed("}")

    lines = placed("if (", *guard.is_worth_testing(), "&& __extension__({", *guard.lines())
    # What the guard finds for a cut loop holds for one group alone.
    for count in (lanes, *(each for each in _NARROW_LANES if each < lanes and not nest.common)):
        condition = "ctcc_ok && !ctcc_crowded" if count > _FEW_LANES else "ctcc_ok"
        lines += groups(count, condition, Lanes(nest, count, pragmas).lines())
    # Going on alone for a while spares a test that is likely to fail again.
    lines += groups(1, "!ctcc_ok", Lanes(nest, 1, pragmas).alone())
    return lines + placed(f"{nest.lane.form} {loop.sign}= -1; 1; }})) {{}} else")
