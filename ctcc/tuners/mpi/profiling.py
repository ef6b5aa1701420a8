"""Putting the PMPI library into a launch, and reading what the ranks leave."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ctcc.errors import CtccError
from ctcc.locations import cache_folder, make_folder
from ctcc.searching.native_library import native_library
from ctcc.tuners.mpi.controls import mentioned
from ctcc.tuners.mpi.job import MpiJob
from ctcc.tuners.mpi.library import is_open_mpis
from ctcc.tuners.mpi.profile import Profile, combine, read_reports
from ctcc.tuning.processes import Launch, Processes

_SOURCE = Path(__file__).with_name("mpi-profile.c")
_REPORTING_RANKS = 256  # as in the source
_NAMED_RANKS = 8


@dataclass(frozen=True)
class Profiling:
    launch: Launch
    folder: Path

    def profile(self) -> Profile:
        reports = read_reports(self.folder)
        if not reports:
            raise CtccError(
                "No rank left a profile. The program has to link to Open MPI or MPICH dynamically and call "
                "MPI_Finalize, and the launcher has to pass ctcc's LD_PRELOAD on."
            )
        if len(reports) > 1 and all(report.ranks == 1 for report in reports):
            raise CtccError(
                f"Each of the {len(reports)} processes ran alone, as rank 0 of 1. Use the launcher of the "
                f"MPI that the program links to, {reports[0].library_file}."
            )
        if missing := self._missing_ranks():
            raise CtccError(f"{missing} left no profile. Put CTCC_HOME in a folder that every node shares.")
        return combine(reports)

    def unfinished(self) -> str:
        """After a failure, a sentence on which ranks to look at; empty if all of them finished."""
        if not read_reports(self.folder):
            return "No rank reached MPI_Finalize."
        missing = self._missing_ranks()
        return missing and f"{missing} did not reach MPI_Finalize."

    def _missing_ranks(self) -> str:
        reports = read_reports(self.folder)
        expected = range(min(_REPORTING_RANKS, max(report.ranks for report in reports)))
        missing = sorted(set(expected) - {report.rank for report in reports})
        more = f" and {len(missing) - _NAMED_RANKS} more" if len(missing) > _NAMED_RANKS else ""
        listed = ", ".join(map(str, missing[:_NAMED_RANKS]))
        return listed and f"Rank{'s' * (len(missing) > 1)} {listed}{more}"


@contextmanager
def profiling(job: MpiJob, launch: Launch) -> Iterator[Profiling]:
    """`launch` has the job's command."""
    environment = dict(launch.env or os.environ)
    added = _preloading(native_library(_SOURCE, "cc", ["-pthread", "-ldl"]), environment)
    # Not in /tmp, which the other nodes do not see.
    make_folder(cache_folder())
    with tempfile.TemporaryDirectory(prefix="mpi-", dir=cache_folder(), ignore_cleanup_errors=True) as folder:
        added["CTCC_MPI_PROFILE"] = folder
        # Other launchers export everything. Open MPI refuses -x beside its own list of variables.
        theirs = mentioned(job)
        exported = sorted(added.keys() - theirs) if "mca_base_env_list" not in theirs else []
        options = [word for name in exported if is_open_mpis(job) for word in ("-x", name)]
        argv = (launch.argv[0], *options, *launch.argv[1:])
        yield Profiling(replace(launch, argv=argv, env=environment | added), Path(folder))


def profile_quietly(job: MpiJob, launch: Launch, processes: Processes, time_limit: float) -> Profile:
    """From a run whose output is not wanted."""
    with profiling(job, launch) as profiled:
        finished = processes.run(profiled.launch, time_limit)
        if finished.succeeded:
            return profiled.profile()
        remedy = (
            "Look for a deadlock, or raise --timeout." if finished.timed_out else "It has to succeed first."
        )
        errors = finished.error_tail(20)
        message = " ".join(
            filter(None, [f"{job.command[0]} {finished.ending}.", profiled.unfinished(), remedy])
        )
        raise CtccError(message + (errors and f"\nIts standard error ended with:\n{errors}"))


def _preloading(library: Path, environment: dict[str, str]) -> dict[str, str]:
    if ":" in str(library):
        raise CtccError(f"The loader cannot take a path with a colon, as {library} is. Move CTCC_HOME.")
    # AddressSanitizer would stop a program in which it is not the first library.
    last = {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    if " " in str(library):  # at which LD_PRELOAD is split
        last |= {"LD_PRELOAD": library.name, "LD_LIBRARY_PATH": str(library.parent)}
    return {name: ":".join(filter(None, [environment.get(name), value])) for name, value in last.items()}
