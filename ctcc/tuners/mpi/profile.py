"""What one run of an application did with MPI, summed over its ranks, and where that is kept."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from ctcc.errors import CtccError
from ctcc.locations import data_folder, write_state

VERSION = 1


class Calls(Struct, frozen=True):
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
    calls: dict[str, Calls]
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
    reporting_ranks: int
    nanoseconds: int  # from MPI_Init to MPI_Finalize
    peers: float  # that a rank sends to, on average
    inexact_reductions: bool
    calls: dict[str, Calls]


class _Versioned(Struct):
    version: int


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
        reporting_ranks=len(reports),
        nanoseconds=sum(report.nanoseconds for report in reports),
        peers=sum(report.peers for report in reports) / len(reports),
        inexact_reductions=any(report.inexact_reductions for report in reports),
        calls={name: _total([each.calls[name] for each in reports if name in each.calls]) for name in names},
    )


def _total(parts: list[Calls]) -> Calls:
    sizes: dict[int, tuple[int, int, int]] = {}
    for bucket, messages, size in (entry for part in parts for entry in part.sizes):
        _, earlier_messages, earlier_size = sizes.get(bucket, (bucket, 0, 0))
        sizes[bucket] = bucket, earlier_messages + messages, earlier_size + size
    return Calls(
        sum(part.calls for part in parts), sum(part.nanoseconds for part in parts), sorted(sizes.values())
    )


def save_profile(key: str, profile: Profile) -> None:
    write_state(profile_path(key), msgspec.json.encode(profile))


def load_profile(key: str) -> Profile | None:
    """A damaged one is taken again."""
    try:
        content = profile_path(key).read_bytes()
        if msgspec.json.decode(content, type=_Versioned).version > VERSION:
            raise CtccError(f"{profile_path(key)} was written by a newer ctcc. Upgrade ctcc, or delete it.")
        return msgspec.json.decode(content, type=Profile)
    except (OSError, msgspec.DecodeError):
        return None


def profile_path(key: str) -> Path:
    # It names the library's file, so it is kept apart from the store, whose records are shared.
    return Path(data_folder(), "mpi-profiles", f"{key}.json")
