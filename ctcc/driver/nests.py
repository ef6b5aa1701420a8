"""A unit's rewritten nests, as edits of its real text. Cheap where no loop looks worth reading."""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.driver.plan import unchanged
from ctcc.driver.winners import NESTS, family_folder
from ctcc.locations import data_folder
from ctcc.loops.candidates import places
from ctcc.toolchains.knobs import NEST_KNOBS, split_loop_knob

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.job import Job
    from ctcc.driver.nest_edits import UnitRewrite
    from ctcc.driver.plan import Rewrite
    from ctcc.program.patch import Addition
    from ctcc.toolchains.knobs import Settings

# The other knobs change nothing that the optimiser looks at.
_RELEVANT = ("level", "target", "math", "math_errors", "lto", "pgo", "jam_lanes", "nests")


def rewrite(job: Job, number: int, settings: Settings) -> Rewrite:
    unit, wanted = job.units[number], _for_unit(settings, number)
    is_asked = any(name in NEST_KNOBS or split_loop_knob(name) for name in wanted)
    if not is_asked or unit.source.language == "fortran":
        return unchanged([])
    if not (any(map(split_loop_knob, wanted)) or job.reads_loops(unit.source.path)):
        return unchanged([])
    choices = len(job.units) > 1, sorted(wanted.items()), job.flags(wanted), job.is_frozen, job.defers_numbers
    side = job.invocation.side_options()
    key = ("rewrite", unit.basis, side, *choices, *_advised_for(job))
    known: tuple[Rewrite, dict[str, cache.Stamp]] | None = cache.recall(key) if unit.basis else None
    if known is None:
        if not any(each.is_promising for each in places(unit.preprocessed())):
            return unchanged([])
        # A fresh checkout, or a search's copy of the tree, has the same files with other times.
        by_content = (key[0], unit.content_digest(), *key[2:])
        if (known := cache.recall(by_content)) is None:
            own = study(job, number, wanted)
            known = own.for_compiler(), own.adviser.watched.stamps
        for each in (key, by_content) if unit.basis else ():
            cache.remember(each, known, known[1])
    # The model and the winners.
    job.watched.stamps = known[1] | job.watched.stamps
    return known[0]


def _advised_for(job: Job) -> tuple[str | None, ...]:
    """The target; and where winners count, the machine that they are of and the folder that they lie in."""
    target = job.speller.hardware.key() if job.speller.hardware else None
    has_winners = os.path.isdir(family_folder(NESTS))
    return (target,) if job.is_frozen else (target, job.machine.key() if has_winners else None, data_folder())


def additions(job: Job, settings: Settings) -> list[Addition]:
    """The rewritten nests as source that can be kept."""
    rows = [rewrite(job, number, settings)["rows"] for number in range(len(job.units))]
    return [
        each
        for number, own in enumerate(rows)
        if own
        for each in study(job, number, settings).for_reader(own)
    ]


def study(job: Job, number: int, settings: Settings) -> UnitRewrite:
    from ctcc.driver.nest_edits import UnitRewrite

    return UnitRewrite(job, number, _for_unit(settings, number))


def _for_unit(settings: Settings, number: int) -> Settings:
    def is_wanted(name: str) -> bool:
        knob = split_loop_knob(name)
        return (knob[0], knob[2]) == (number, "guarded_jam") if knob else name in _RELEVANT

    return {name: value for name, value in settings.items() if is_wanted(name)}
