"""A unit's features, with what only the IR can tell: its loops' dependences, and whether lanes help."""

from __future__ import annotations

from functools import partial

from ctcc.loops.candidates import places
from ctcc.program import analysis

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.program.loops import SourceLoop
    from ctcc.program.source import Preprocessed

_STANDARDS = {"c": "gnu17", "c++": "gnu++20"}
_MOST_LOOPS = 40


def analyse(source: Preprocessed, language: str) -> analysis.Analysis:
    """A loop that the IR cannot hold keeps what its syntax shows. Raises TooLarge."""
    return analysis.analyse(
        source, language, partial(_refine, source, language) if language in _STANDARDS else None
    )


def _refine(source: Preprocessed, language: str, loops: list[SourceLoop]) -> set[int]:
    found = places(source)
    offsets, promising = (
        {each.key: each.offset for each in found},
        {each.key for each in found if each.is_promising},
    )
    heaviest = sorted(
        (loop for loop in loops if loop.key in promising and loop.innermost), key=lambda loop: -loop.weight
    )
    wanted = [loop for innermost in heaviest for loop in _with_outer(innermost, loops) if loop.key in offsets]
    if not wanted:
        return set()
    from ctcc.loops.facts import facts_of

    chosen = {offsets[loop.key]: loop for loop in list(dict.fromkeys(wanted))[:_MOST_LOOPS]}
    helped: set[int] = set()
    for offset, facts in facts_of(source.text, language, _STANDARDS[language], chosen).items():
        features = chosen[offset].features
        features["carried_dependences"] = float(facts.carried_dependences)
        features["vectorisable"] *= not facts.carried_dependences
        helped |= facts.helped_by_lanes
    return {index for index, loop in enumerate(loops) if loop.innermost and offsets.get(loop.key) in helped}


def _with_outer(loop: SourceLoop, loops: list[SourceLoop]) -> list[SourceLoop]:
    return [loop, *([] if loop.parent is None else _with_outer(loops[loop.parent], loops))]
