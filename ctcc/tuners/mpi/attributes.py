"""A profile as the numbers that the model reads."""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from ctcc.driver.target import this_machine
from ctcc.learning.mpi_model import ATTRIBUTE_VERSION
from ctcc.tuners.mpi.profile import Profile

COLLECTIVES = (
    *("barrier", "bcast", "gather", "scatter", "allgather", "alltoall", "alltoallv"),
    *("reduce", "allreduce", "reduce_scatter", "reduce_scatter_block", "allgatherv", "gatherv", "scatterv"),
    *("scan", "exscan"),
)
_ONE_WAY = {"send", "ssend", "bsend", "rsend", "bcast", "gather", "gatherv", "scatter", "scatterv", "reduce"}
_MIXES = {
    "bcast": {"bcast"},
    "reduce": {"reduce", "scan", "exscan"},
    "allreduce": {"allreduce", "reduce_scatter", "reduce_scatter_block"},
    "allgather": {"allgather", "allgatherv"},
    "alltoall": {"alltoall", "alltoallv"},
    "gather_scatter": {"gather", "gatherv", "scatter", "scatterv"},
}
# Starting a message costs about as much as copying this many bytes.
_START_BYTES = 2000
_SMALL, _LARGE = 4 << 10, 64 << 10


class Traffic(NamedTuple):
    operation: str
    blocking: bool
    size: float
    messages: int

    @property
    def cost(self) -> float:
        return self.messages * (self.size + _START_BYTES)


def operation_of(call: str) -> str:
    """`Iallreduce` is an allreduce."""
    return call.removeprefix("I").lower()


def traffic_of(profile: Profile) -> list[Traffic]:
    """By rising size."""
    traffic = [
        Traffic(operation_of(name), not name.startswith(("I", "Start")), size / messages, messages)
        for name, calls in profile.calls.items()
        for _, messages, size in calls.sizes
    ]
    return sorted(traffic, key=lambda each: each.size)


def attributes_of(profile: Profile) -> dict[str, float]:
    """Each share is of the messages' estimated cost, so that many small ones count beside a few large."""
    traffic = traffic_of(profile)
    cost, seconds = sum(each.cost for each in traffic) or 1, max(profile.nanoseconds, 1) / 1e9

    def share(counts: Callable[[Traffic], bool]) -> float:
        return sum(each.cost for each in traffic if counts(each)) / cost

    def mix(operations: set[str]) -> float:
        return share(lambda each: each.operation in operations)

    values = {
        "version": ATTRIBUTE_VERSION,
        "typical_bytes": _median_size(traffic, lambda each: each.cost),
        "median_bytes": _median_size(traffic, lambda each: each.messages),
        "small_share": share(lambda each: each.size < _SMALL),
        "large_share": share(lambda each: each.size > _LARGE),
        "one_way_share": share(lambda each: each.blocking and each.operation in _ONE_WAY),
        "nonblocking_share": share(lambda each: not each.blocking),
        "collective_share": mix(set(COLLECTIVES)),
        **{f"{name}_share": mix(operations) for name, operations in _MIXES.items()},
        "mpi_time_share": min(1, sum(calls.nanoseconds for calls in profile.calls.values()) / 1e9 / seconds),
        "messages_per_second": sum(each.messages for each in traffic) / seconds,
        "peers": profile.peers,
        "ranks": profile.ranks,
        "nodes": profile.nodes,
        "ranks_per_cpu": profile.ranks_per_cpu,
        **{name: this_machine().properties()[name] for name in ("cores", "l2_kib", "l3_kib")},
    }
    return {name: round(float(value), 2) for name, value in values.items()}


def _median_size(traffic: list[Traffic], weight: Callable[[Traffic], float]) -> float:
    totals = list(accumulate(map(weight, traffic)))
    return next(
        (each.size for each, total in zip(traffic, totals, strict=True) if 2 * total >= totals[-1]), 0
    )
