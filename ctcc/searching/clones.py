"""One switch for the clones of all hot functions, so that no stored trial names a function."""

import os
from collections import Counter
from collections.abc import Iterable

from ctcc.driver.clones import clonable_functions
from ctcc.driver.job import Job
from ctcc.toolchains.knobs import Settings, clone_knob, is_clone_knob, without

HOT_CLONES = clone_knob("hot")
WITH_CLONES: Settings = {HOT_CLONES: "avx2"}
# Of all the lines that were executed.
LEAST_SHARE = 0.01
# A clone is not inlined into its callers, so each call has to run many lines.
_LEAST_LINES_A_CALL = 40


def hot_functions(job: Job, counts: Counter[tuple[str, int]], total: int) -> list[str]:
    """Those worth a clone. `counts` are by real path and line, and `total` is of the whole program."""
    if job.speller.hardware:
        return []
    names = set()
    for unit in job.units:
        path = os.path.realpath(unit.source.path)
        for function in clonable_functions(job, unit):
            lines = [counts[path, line] for line in range(function.first_line, function.last_line + 1)]
            calls = next(filter(None, lines), 0)
            if sum(lines) > max(LEAST_SHARE * total, _LEAST_LINES_A_CALL * calls):
                names.add(function.name)
    return sorted(name for name in names if is_clone_knob(clone_knob(name)))


def clones_of(functions: Iterable[str]) -> Settings:
    return {clone_knob(name): WITH_CLONES[HOT_CLONES] for name in functions}


def as_switch(settings: Settings) -> Settings:
    """With the switch in place of the functions that a lock or a winner names."""
    named = set(filter(is_clone_knob, settings))
    return without(settings, named) | (WITH_CLONES if named else {})
