"""The campaign on many machines. A host measures a whole kernel, whose records are then stored."""

import contextlib
from collections.abc import Iterator
from typing import cast

from benchmarks.campaign.parts import measure_kernel
from ctcc.searching.cluster_opening import open_cluster
from ctcc.store.database import Store
from ctcc.store.record import Record, content_id
from ctcc.tuners.kernels import find_kernel
from ctcc.tuning.cluster.runner import ClusterRunner
from ctcc.tuning.cluster.station import Station
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.measure import Prebuilt
from ctcc.tuning.runner import Runner


def measure_on_cluster(where: str, kernels: list[str], parts: list[str], pairs: int) -> None:
    store, waiting = Store(), kernels[::-1]

    def take_kernels(host: Runner) -> None:
        while waiting:
            name = waiting.pop()
            records = cast(ClusterRunner, host).call(_measure, name, parts, pairs)
            print(name, store.add(records), "new records", flush=True)

    with open_cluster(where, print) as cluster:
        key = cluster.group.hardware.key()
        earlier = [record for record in store.records() if record.experiment.hardware.key == key]
        with cluster.runner(_open_station, earlier) as runner:
            runner.on_each_host(take_kernels)


@contextlib.contextmanager
def _open_station(earlier: list[Record]) -> Iterator[Station]:
    """Its store is a scratch one, which tells the parts what they can leave out."""
    Store().add(earlier)
    with LocalRunner(Prebuilt()) as runner:
        yield Station(runner)


def _measure(station: Station, name: str, parts: list[str], pairs: int) -> list[Record]:
    known = set(map(content_id, Store().records()))
    for part in parts:
        station.runner.processes.raise_if_stopped()
        measure_kernel(find_kernel(name), part, pairs)
    return [record for record in Store().records() if content_id(record) not in known]
