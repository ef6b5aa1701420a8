"""The campaign on many machines. A host builds and times the nests of one file after another."""

from pathlib import Path

from benchmarks.schedules.corpus import Source
from benchmarks.schedules.measuring import build_source, time_all
from benchmarks.spreading import spread
from ctcc.searching.cluster_opening import open_cluster
from ctcc.searching.scratch import scratch_folder
from ctcc.store.database import Store
from ctcc.store.record import NestRecord
from ctcc.tuning.cluster.runner import ClusterRunner
from ctcc.tuning.cluster.station import Station


def measure_on_cluster(where: str, sources: list[Source], folder: Path, count: int) -> list[NestRecord]:
    """The workers must see the sources under the same paths."""
    store, read = Store(str(folder / "store.sqlite")), folder / "read on a cluster"
    read.mkdir(parents=True, exist_ok=True)

    def measure(host: ClusterRunner, source: Source) -> None:
        store.add_validated(host.call(_measure, source, count))
        (read / source.name).touch()

    with open_cluster(where, print) as cluster:
        spread(cluster, [each for each in sources if not (read / each.name).exists()], measure)
    return list(store.nests())


def _measure(station: Station, source: Source, count: int) -> list[NestRecord]:
    station.runner.processes.raise_if_stopped()
    with scratch_folder() as folder:
        build_source(source, folder, count)
        return [record for each in time_all(folder) for record in each.records]
