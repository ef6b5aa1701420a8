"""Where an installation builds and times: on this machine, or on a cluster's workers."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from ctcc.machine.detect import detect_hardware
from ctcc.machine.hardware import Hardware
from ctcc.searching.cluster_opening import open_cluster
from ctcc.tuners.gemm.builder import chosen_compiler
from ctcc.tuners.gemm.subject import RULES, Timed
from ctcc.tuners.gemm.table import Table
from ctcc.tuning.cluster.station import Station
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.runner import Runner


@dataclass(frozen=True)
class Site:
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
