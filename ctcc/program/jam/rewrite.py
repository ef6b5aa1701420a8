"""Unroll-and-jam as one insertion after a loop's header: `if (guard) { several iterations } else`."""

from collections.abc import Iterable
from typing import NamedTuple

from ctcc.program.jam.guard import Guard
from ctcc.program.jam.lanes import Lanes, Line
from ctcc.program.jam.nest import Nest
from ctcc.program.jam.surroundings import Surroundings
from ctcc.program.jam.tree import Unjammable
from ctcc.program.pragmas import JAM_LANES
from ctcc.program.source import Source

LoopKey = tuple[str, int, int]

# What is left after the wide groups goes in narrower ones.
_NARROW_LANES = (4, 2)


class Jam(NamedTuple):
    """`lines` go at `offset` in the source's code. The user's own body follows them, untouched."""

    key: LoopKey
    offset: int
    lines: list[Line]
    lanes_collide: bool


def jammable(source: Source, language: str, keys: Iterable[LoopKey]) -> set[LoopKey]:
    """Those of the loops that qualify. Their types are left to the compiler, which may yet rule one out."""
    return {jam.key for jam in trial_jams(source, language, keys)}


def trial_jams(source: Source, language: str, keys: Iterable[LoopKey]) -> list[Jam]:
    """With the fewest lanes."""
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
        lines: list[Line] = []
        try:
            nest = Nest(surroundings, offset)
            for count in sorted({lanes, *(each for each in _NARROW_LANES if each < lanes)}, reverse=True):
                lines += [(offset, line) for line in ("if (", *Guard(nest, count).lines(), ") {")]
                lines += [*Lanes(nest, count, pragmas).lines(), (offset, "} else")]
        except (Unjammable, RecursionError):
            continue
        jams[offset] = Jam(key, nest.loop.body_offset, lines, nest.lanes_collide())
    return jams
