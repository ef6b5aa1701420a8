"""One space of the knob values that each compiler offers.

One switch stands for the clones of all hot functions, so that no stored trial names a function.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from ctcc.driver.clones import clonable_functions
from ctcc.driver.job import Job
from ctcc.toolchains.knobs import (
    KNOBS,
    LOOP_KNOBS,
    MEMORY_KNOBS,
    Settings,
    clone_knob,
    is_clone_knob,
    split_loop_knob,
    without,
)
from ctcc.tuning.space import ABSENT, Condition, Knob, Space

# The likeliest first. The later ones are for when that takes too much memory, or is slower.
_MEMORY_SETS: tuple[Settings, ...] = (
    {"huge_pages": "on", "keep_freed": "on"},
    {"huge_pages": "on", "allocator": "mimalloc"},
    {"keep_freed": "on"},
    {"huge_pages": "on", "keep_freed": "on", "allocator": "jemalloc"},
    {"allocator": "mimalloc"},
    {"huge_pages": "on"},
)
_MEMORY_WEIGHT = 1.5
_LINK_COST = 0.25
HOT_CLONES = clone_knob("hot")
WITH_CLONES: Settings = {HOT_CLONES: "avx2"}
# Of all the lines that were executed.
LEAST_SHARE = 0.01
# A clone is not inlined into its callers, so each call has to run many lines.
_LEAST_LINES_A_CALL = 40


class SpaceBuilder:
    def __init__(self) -> None:
        self._compilers: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._weights: dict[str, float] = {}
        self._costs: dict[str, float] = {}

    def add(self, compiler: str, name: str, value: str, weight: float, cost: float = 1.0) -> None:
        self._compilers[name][value].append(compiler)
        self._weights[name], self._costs[name] = weight, cost

    def add_memory(self, compiler: str, choices: list[tuple[str, str]]) -> None:
        for name, value in choices:
            self.add(compiler, name, value, _MEMORY_WEIGHT, _LINK_COST)

    def space(self, compiler: Knob, user_knobs: Collection[str] = ()) -> Space:
        knobs = [
            Knob(
                name,
                tuple(value for value in _ordered_values(name) if value in values),
                self._weights[name],
                cost=self._costs[name],
                value_when={
                    value: [_condition(name, value, names, user_knobs)] for value, names in values.items()
                },
            )
            for name, values in self._compilers.items()
        ]
        return Space([compiler, *knobs])


def memory_sets(space: Space) -> list[Settings]:
    """The combinations of memory knobs to try, as far as the space has them."""
    offered = {(name, value) for name, knob in space.knobs.items() for value in knob.values}
    sets = [dict(setting for setting in each.items() if setting in offered) for each in _MEMORY_SETS]
    return [each for index, each in enumerate(sets) if each and each not in sets[:index]]


def _ordered_values(name: str) -> tuple[str, ...]:
    if name == HOT_CLONES:
        return (WITH_CLONES[name],)
    return (LOOP_KNOBS if split_loop_knob(name) else KNOBS | MEMORY_KNOBS)[name.rpartition(".")[2]]


def _condition(name: str, value: str, compilers: list[str], user_knobs: Collection[str]) -> Condition:
    condition: dict[str, tuple[str, ...]] = {"compiler": tuple(compilers)}
    if name == "vector_width" and "target" not in user_knobs and value != "128":
        condition["target"] = ("full",)
    if name == HOT_CLONES:
        condition["math"] = (ABSENT,)
    return condition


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
