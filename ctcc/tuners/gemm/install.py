"""Installing level by level. The table is saved after every search, so that a second run resumes."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from ctcc import cache
from ctcc.errors import CtccError
from ctcc.machine.detect import detect_hardware
from ctcc.machine.hardware import Hardware
from ctcc.searching.cluster_opening import open_cluster
from ctcc.tuners.gemm.builder import chosen_compiler
from ctcc.tuners.gemm.levels import LEVELS, Request
from ctcc.tuners.gemm.step import RULES, LevelSearch, Timed, run_step
from ctcc.tuners.gemm.summa import Ranks
from ctcc.tuners.gemm.table import Row, Table, load_table, save_table
from ctcc.tuning.cluster.station import Station
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.runner import Runner


@dataclass(frozen=True)
class Site:
    """Where an installation builds and times: on this machine, or on a cluster's workers."""

    hardware: Hardware
    compiler: str  # its family and version
    runner: Callable[[Table], AbstractContextManager[Runner]]
    summary: Callable[[], dict[str, Any]] = dict


def local_runner(table: Table) -> LocalRunner:
    return LocalRunner(Timed(table), RULES, workers=table.hardware.cores)


@contextmanager
def open_station(table: Table) -> Iterator[Station]:
    with local_runner(table) as runner:
        yield Station(runner)


@contextmanager
def open_site(cluster_at: str | None, note: Callable[[str], None]) -> Iterator[Site]:
    if cluster_at is None:
        compiler = chosen_compiler()
        yield Site(detect_hardware(), f"{compiler.family} {compiler.version}", local_runner)
        return
    name = os.environ.get("CTCC_CC") or "cc"
    with open_cluster(cluster_at, note, name) as cluster:
        group, runner = cluster.group, partial(cluster.runner, open_station)
        yield Site(group.hardware, group.compilers[name], runner, lambda: {"cluster": cluster.summary()})


class Installation:
    """`show` is given each row, and whether it was measured just now."""

    def __init__(self, site: Site, show: Callable[[Row, bool], None], note: Callable[[str], None]) -> None:
        self._site, self._show, self._note = site, show, note
        self.table = load_table(site.hardware)
        self.measured: list[Row] = []

    def start_anew(self) -> None:
        """The old rows stay in use until each is replaced."""
        self.table.round += 1
        save_table(self.table)

    def node(self, request: Request) -> None:
        """One node's levels, and the routines that rest on them."""
        table = self.table
        for level, steps_of in LEVELS.items():
            steps = (step for dtype in request.dtypes for step in steps_of(request, table, dtype))
            try:
                self.take(steps, partial(self._site.runner, table))
            except CtccError as error:
                if level != "gpu":
                    raise
                self._note(f"The GPUs are left out. They need nvcc, cuBLAS and a working driver, and {error}")

    def cluster(self, request: Request, ranks: Ranks) -> None:
        for dtype in request.dtypes:
            self.take(ranks.steps(request, self.table, dtype), ranks.runner)

    def take(
        self, steps: Iterable[LevelSearch], open_runner: Callable[[], AbstractContextManager[Runner]]
    ) -> None:
        table, runner = self.table, None
        with ExitStack() as exits:
            for step in steps:
                basis = cache.digest(table.round, self._site.compiler, step.frozen, step.rests_on)
                row = table.row(step.level, step.dtype, step.shape, step.ranks)
                if row and row.basis == basis:
                    self._show(row, False)
                    continue
                runner = runner or exits.enter_context(open_runner())
                row = run_step(step, runner, table.hardware, basis)
                self._keep(row)
                self._show(row, True)

    def _keep(self, row: Row) -> None:
        """Another install may have saved rows of its own meanwhile."""
        saved = load_table(self._site.hardware)
        for table in (self.table, saved):
            table.put(row)
        save_table(saved)
        self.measured.append(row)
