"""Spreads a campaign's items over a cluster's hosts, each of which takes one after another."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from ctcc.store.database import Store
from ctcc.store.record import Record
from ctcc.tuning.cluster.runner import Cluster, ClusterRunner
from ctcc.tuning.cluster.station import Station
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.measure import Prebuilt

Item = TypeVar("Item")


def spread(
    cluster: Cluster,
    items: list[Item],
    work: Callable[[ClusterRunner, Item], None],
    earlier: Sequence[Record] = (),
) -> None:
    """Each host has a scratch store, which starts with the `earlier` records."""
    waiting = items[::-1]

    def take_items(host: ClusterRunner) -> None:
        while waiting:
            work(host, waiting.pop())

    with cluster.runner(_open_station, list(earlier)) as runner:
        runner.on_each_host(take_items)


@contextlib.contextmanager
def _open_station(earlier: list[Record]) -> Iterator[Station]:
    Store().add(earlier)
    with LocalRunner(Prebuilt()) as runner:
        yield Station(runner)
