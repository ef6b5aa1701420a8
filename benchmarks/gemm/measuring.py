"""What the three comparisons share: saved pieces, a default install, and searches that count their runs."""

import json
import math
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

from ctcc.atomic import write_atomically
from ctcc.cli.gemm import DEFAULT_BUDGET, DEFAULT_SIZES
from ctcc.report.gemm import describe_row
from ctcc.tuners.gemm.install import Installation, local_runner, open_site
from ctcc.tuners.gemm.levels import Request
from ctcc.tuners.gemm.shapes import BYTES, read_shapes
from ctcc.tuners.gemm.step import RULES, LevelSearch, Timed, run_step
from ctcc.tuners.gemm.table import Table
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.measure import compare_launches
from ctcc.tuning.results import Costs
from ctcc.tuning.space import Settings
from ctcc.tuning.subject import TrialBuild

VERSION = 1

Value = TypeVar("Value")
Figure = dict[str, Any]


class Pieces:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / f"pieces-{VERSION}"
        self._folder.mkdir(parents=True, exist_ok=True)

    def __call__(self, name: str, measure: Callable[[], Value]) -> Value:
        path = self._folder / f"{name}.json"
        if not path.exists():
            write_atomically(path, json.dumps(measure()).encode())
        return json.loads(path.read_bytes())  # type: ignore[no-any-return]


def mean_of(figures: Sequence[Figure]) -> str:
    """The geometric mean of their speed-ups. Their errors are taken to add in quadrature."""
    centre = fmean(math.log(each["speedup"]) for each in figures)
    spread = math.hypot(*(math.log(each["interval"][1] / each["interval"][0]) / 2 for each in figures))
    low, high = (math.exp(centre + sign * spread / len(figures)) for sign in (-1, 1))
    return f"{math.exp(centre):.3f} ({low:.3f}–{high:.3f})"


def installed() -> Table:
    """As by a plain `ctcc gemm install`."""
    with open_site(None, print) as site:
        installation = Installation(site, lambda row, is_new: print(describe_row(row, is_new)), print)
        installation.node(Request(read_shapes(DEFAULT_SIZES), [], list(BYTES), DEFAULT_BUDGET))
    return installation.table


def built(table: Table, candidates: Sequence[Settings]) -> list[TrialBuild]:
    with local_runner(table) as runner:
        builds = [build for build in runner.build(candidates) if isinstance(build, TrialBuild)]
    assert len(builds) == len(candidates), "a kernel did not compile"
    return builds


def retimed(table: Table, candidates: Sequence[Settings], rounds: int) -> list[Figure]:
    """Each against the first, on fresh interleaved runs."""
    comparisons = compare_launches([build.launches[0] for build in built(table, candidates)], rounds, RULES)
    return [
        {"speedup": each.speedup, "interval": each.interval, "settings": settings}
        for each, settings in zip(comparisons, candidates, strict=True)
    ]


class _CountingRunner(LocalRunner):
    runs = 0

    def calibrate(self, baseline: TrialBuild) -> list[Costs]:
        rounds = super().calibrate(baseline)
        self.runs += len(rounds)
        return rounds

    def run(self, build: TrialBuild) -> Costs:
        self.runs += 1
        return super().run(build)


def searched(table: Table, step: LevelSearch) -> Figure:
    """With a basis of its own, so that no stored trial is reused."""
    with (runner := _CountingRunner(Timed(table), RULES, table.hardware.cores)):
        row = run_step(step, runner, table.hardware, basis=uuid.uuid4().hex)
    return {"settings": row.settings, "points": row.trials + 1, "runs": runner.runs}
