"""Several builds of one program, checked and timed in interleaved rounds on the scoring input."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from benchmarks.numerical.inputs import Use
from benchmarks.numerical.programs import title
from benchmarks.numerical.trees import Trees, made_at
from benchmarks.real_programs.speedups import overall, paired_ratios, speedup_of
from benchmarks.real_programs.timing import run
from benchmarks.real_programs.workspace import print_table
from ctcc.tuning.measure import compare_launches
from ctcc.tuning.processes import Launch
from ctcc.tuning.subject import Rules

# Each program's ratios of times, round by round. A program that lacks one of the two builds is left out.
Column = dict[str, list[float]]


@dataclass(frozen=True)
class Side:
    tree: Path
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Rounds:
    count: int
    afresh: bool  # even if these builds have been timed before


class Timed(msgspec.Struct):
    seconds: dict[str, list[float]]
    outputs: dict[str, int]  # Sides with the same output have the same number.

    def agree(self, one: str, other: str) -> bool:
        return self.outputs[one] == self.outputs[other]

    def ratios(self, before: str, after: str) -> list[float]:
        return paired_ratios(self.seconds[before], self.seconds[after])


def time_sides(trees: Trees, label: str, sides: Mapping[str, Side], rounds: Rounds) -> Timed:
    if rounds.afresh:
        trees.forget(label)
    built_at = [made_at(side.tree) for side in sides.values()]
    basis = (sides, built_at, rounds.count, trees.workload_basis(Use.SCORING))
    return trees.step(label, basis, Timed, lambda: _time(trees, sides, rounds.count))


def column(results: Mapping[str, Timed], before: str, after: str) -> Column:
    both = {name: each for name, each in results.items() if {before, after} <= each.seconds.keys()}
    return {name: each.ratios(before, after) for name, each in both.items()}


def print_columns(names: Sequence[str], columns: Mapping[str, Column]) -> None:
    shown = {heading: each for heading, each in columns.items() if each}
    rows: list[list[object]] = [
        [title(name), *(speedup_of(each[name]) if name in each else "–" for each in shown.values())]
        for name in names
    ]
    rows.append(["geometric mean", *(overall(list(each.values())) for each in shown.values())])
    print_table(["Program", *shown], rows)


def _time(trees: Trees, sides: Mapping[str, Side], rounds: int) -> Timed:
    argv, launches, outputs = trees.workload(Use.SCORING), [], []
    for side in sides.values():
        variables = trees.environment(side.tree, Use.SCORING) | dict(side.variables)
        launches.append(Launch(argv, str(side.tree), variables))
        outputs.append(re.sub(trees.program.timers.encode(), b"", run(argv, side.tree, variables)))
    if not all(outputs):
        raise SystemExit(f"A build in {trees.folder} prints nothing.")
    comparisons = compare_launches(launches, rounds, Rules(check="true"))
    seconds = [[cost for (cost,) in each.timings.costs] for each in comparisons]
    return Timed(
        dict(zip(sides, seconds, strict=True)), dict(zip(sides, map(outputs.index, outputs), strict=True))
    )
