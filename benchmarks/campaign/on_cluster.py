"""The campaign on many machines. A host measures a whole kernel, whose records are then stored."""

from benchmarks.campaign.parts import measure_kernel
from benchmarks.spreading import spread
from ctcc.searching.cluster_opening import open_cluster
from ctcc.store.database import Store
from ctcc.store.record import Record, content_id
from ctcc.tuners.kernels import find_kernel
from ctcc.tuning.cluster.runner import ClusterRunner
from ctcc.tuning.cluster.station import Station


def measure_on_cluster(where: str, kernels: list[str], parts: list[str], pairs: int) -> None:
    """The stored records tell the parts what they can leave out."""
    store = Store()

    def measure(host: ClusterRunner, name: str) -> None:
        print(name, store.add(host.call(_measure, name, parts, pairs)), "new records", flush=True)

    with open_cluster(where, print) as cluster:
        key = cluster.group.hardware.key()
        earlier = [record for record in store.records() if record.experiment.hardware.key == key]
        spread(cluster, kernels, measure, earlier)


def _measure(station: Station, name: str, parts: list[str], pairs: int) -> list[Record]:
    known = set(map(content_id, Store().records()))
    for part in parts:
        station.runner.processes.raise_if_stopped()
        measure_kernel(find_kernel(name), part, pairs)
    return [record for record in Store().records() if content_id(record) not in known]
