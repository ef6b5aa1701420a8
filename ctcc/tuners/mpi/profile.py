"""What one run of an application did with MPI, where that is kept, and the numbers that the model reads."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from ctcc.driver.target import this_machine
from ctcc.learning.mpi_model import ATTRIBUTE_VERSION
from ctcc.locations import data_folder, write_state
from ctcc.searching.versioned import read_versioned

VERSION = 1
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


class CallTotals(Struct, frozen=True):
    """Of one MPI function. Each of `sizes` is a bucket's number, its messages and their bytes."""

    calls: int
    nanoseconds: int
    sizes: list[tuple[int, int, int]]


class RankReport(Struct, frozen=True):
    """As mpi-profile.c writes it."""

    rank: int
    ranks: int
    cpus: int
    nanoseconds: int
    peers: int
    inexact_reductions: bool
    calls: dict[str, CallTotals]
    host: str = ""
    library_file: str = ""
    library_version: str = ""


class Profile(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    library_file: str
    library_version: str
    ranks: int
    nodes: int
    ranks_per_cpu: float
    nanoseconds: int  # from MPI_Init to MPI_Finalize
    peers: float  # that a rank sends to, on average
    inexact_reductions: bool
    calls: dict[str, CallTotals]


def read_reports(folder: Path) -> list[RankReport]:
    """Those that are whole: a rank can be killed as it writes."""
    reports = []
    for path in folder.iterdir():
        try:
            numbers, host, file, version = path.read_text(errors="replace").split("\n", 3)
            report = msgspec.json.decode(numbers, type=RankReport)
        except (ValueError, msgspec.DecodeError):
            continue
        reports.append(msgspec.structs.replace(report, host=host, library_file=file, library_version=version))
    return reports


def combine(reports: Sequence[RankReport]) -> Profile:
    cpus = {report.host: report.cpus for report in reports}
    ranks = max(report.ranks for report in reports)
    names = sorted({name for report in reports for name in report.calls})
    return Profile(
        library_file=reports[0].library_file,
        library_version=reports[0].library_version,
        ranks=ranks,
        nodes=len(cpus),
        ranks_per_cpu=ranks / sum(cpus.values()),
        nanoseconds=sum(report.nanoseconds for report in reports),
        peers=sum(report.peers for report in reports) / len(reports),
        inexact_reductions=any(report.inexact_reductions for report in reports),
        calls={name: _total([each.calls[name] for each in reports if name in each.calls]) for name in names},
    )


def _total(parts: list[CallTotals]) -> CallTotals:
    sizes: dict[int, tuple[int, int, int]] = {}
    for bucket, messages, size in (entry for part in parts for entry in part.sizes):
        _, earlier_messages, earlier_size = sizes.get(bucket, (bucket, 0, 0))
        sizes[bucket] = bucket, earlier_messages + messages, earlier_size + size
    return CallTotals(
        sum(part.calls for part in parts), sum(part.nanoseconds for part in parts), sorted(sizes.values())
    )


def save_profile(key: str, profile: Profile) -> None:
    write_state(profile_path(key), msgspec.json.encode(profile))


def load_profile(key: str) -> Profile | None:
    """A damaged one is taken again."""
    return read_versioned(profile_path(key), Profile, VERSION)


def profile_path(key: str) -> Path:
    # It names the library's file, so it is kept apart from the store, whose records are shared.
    return Path(data_folder(), "mpi-profiles", f"{key}.json")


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
