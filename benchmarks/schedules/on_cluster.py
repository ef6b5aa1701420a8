"""The campaign on many machines. A host builds and times the nests of one file after another."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from benchmarks.schedules.corpus import Source
from benchmarks.schedules.measuring import build_source, time_all
from ctcc.searching.cluster_opening import open_cluster
from ctcc.searching.scratch import scratch_folder
from ctcc.store.database import Store
from ctcc.store.record import NestRecord
from ctcc.tuning.cluster.runner import ClusterRunner
from ctcc.tuning.cluster.station import Station
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.measure import Prebuilt
from ctcc.tuning.runner import Runner


def measure_on_cluster(where: str, sources: list[Source], folder: Path, count: int) -> list[NestRecord]:
    """The workers must see the sources under the same paths."""
    store, read = Store(str(folder / "store.sqlite")), folder / "read on a cluster"
    read.mkdir(parents=True, exist_ok=True)
    waiting = [each for each in reversed(sources) if not (read / each.name).exists()]

    def take_sources(host: Runner) -> None:
        while waiting:
            source = waiting.pop()
            store.add_validated(cast(ClusterRunner, host).call(_measure, source, count))
            (read / source.name).touch()

    with open_cluster(where, print) as cluster, cluster.runner(_open_station, 0) as runner:
        runner.on_each_host(take_sources)
    return list(store.nests())


@contextlib.contextmanager
def _open_station(_: int) -> Iterator[Station]:
    with LocalRunner(Prebuilt()) as runner:
        yield Station(runner)


def _measure(station: Station, source: Source, count: int) -> list[NestRecord]:
    station.runner.processes.raise_if_stopped()
    with scratch_folder() as folder:
        build_source(source, folder, count)
        return [record for each in time_all(folder) for record in each.records]
