"""The user's launch command, and how its runs have gone. `ctcc mpi run` imports this: keep it lean."""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.driver.command import find_program
from ctcc.driver.target import this_machine
from ctcc.errors import CtccError
from ctcc.locations import data_folder, write_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_LAUNCHERS = ("mpirun", "mpiexec", "orterun", "prterun", "srun")
_MPI_VARIABLES = (
    *("OMPI_MCA_", "PRTE_MCA_", "MPIR_CVAR_", "MPIR_PARAM_", "MPICH_", "HYDRA_", "UCX_"),
    *("SLURM_CPU_BIND", "SLURM_DIST", "SLURM_HINT"),
)
# They decide the ranks, or the library, where the command does not.
_CIRCUMSTANCES = (
    *("SLURM_NTASKS", "SLURM_JOB_NUM_NODES", "SLURM_TASKS_PER_NODE", "PBS_NP", "NCPUS", "LSB_DJOB_NUMPROC"),
    *("NSLOTS", "OMP_NUM_THREADS", "LD_LIBRARY_PATH"),
)

_HISTORY_VERSION = 1
_DECISIVE_LEAD = 2
_RUNS_BETWEEN_CHECKS = 20
_LOSS = 1.03  # of the defaults' time


class MpiJob:
    """`name` makes one application of commands whose arguments differ."""

    def __init__(self, command: Sequence[str], name: str | None = None) -> None:
        self.command, self.name = tuple(command), name
        launcher = find_program(command[0])
        if not launcher:
            raise CtccError(f"There is no program {command[0]}. Check its name and PATH, or load your MPI.")
        self.launcher, self.is_srun = launcher, os.path.basename(launcher) == "srun"
        # The executables that the command names. No launcher's options are parsed: they differ too much.
        self.programs = [os.path.realpath(path) for path in map(find_program, self.command[1:]) if path]
        self.subject = cache.digest(name or self.programs)
        self.variables = dict(
            sorted(each for each in os.environ.items() if each[0].startswith(_MPI_VARIABLES))
        )
        what = name or (self.command[1:], os.getcwd(), cache.stamps(self.programs))
        where = this_machine().key(), len(os.sched_getaffinity(0)), [*map(os.environ.get, _CIRCUMSTANCES)]
        # The first is equal for launches that communicate alike, and the second where a timing carries over.
        self.key = cache.digest(what, os.path.realpath(launcher), cache.stamp(launcher), where)
        self.workload = cache.digest(self.key, self.variables)

    def require_launcher(self) -> None:
        if not os.path.basename(self.launcher).startswith(_LAUNCHERS):
            raise CtccError(
                f"{self.command[0]} is not mpirun, mpiexec or srun. Start the command with one of them, "
                "and put any variables before ctcc."
            )

    @property
    def settings_files(self) -> list[str]:
        """Those that the command names."""
        pairs = [
            *zip(self.command, self.command[1:], strict=False),
            *(word.partition("=")[::2] for word in self.command),
        ]
        return [
            path
            for option, paths in pairs
            if (option.startswith("-") and option.lstrip("-") in ("tune", "am", "app", "configfile"))
            or (option.startswith("mca_") and option.endswith(("param_files", "file_prefix")))
            for path in paths.replace(":", ",").split(",")
        ]


class History:
    """Whether predicted settings gain in the user's own runs of a job.

    A run with the settings is compared only with a run with the defaults just before it, since the input and
    the machine's load drift. Comparisons go on until one side leads by two.
    `settings` is a digest. Other settings start afresh, and a damaged file does too.
    """

    def __init__(self, workload: str, settings: str) -> None:
        self._path, self._settings = f"{data_folder()}/mpi-profiles/{workload}.times", settings
        self._lead = self._unchecked = 0  # wins less losses; runs since the last comparison
        self._default_seconds = 0.0  # of the last run, if it had the defaults
        try:
            with open(self._path, "rb") as file:
                version, *fields = file.read(200).decode().split()
            if int(version) > _HISTORY_VERSION:
                raise CtccError(f"{self._path} was written by a newer ctcc. Upgrade ctcc, or delete it.")
            judged, lead, unchecked, seconds = fields
            self._default_seconds = float(seconds)
            if judged == settings:
                self._lead, self._unchecked = int(lead), int(unchecked)
        except (OSError, ValueError):
            pass

    @property
    def has_lost(self) -> bool:
        return self._lead <= -_DECISIVE_LEAD

    @property
    def wants_defaults(self) -> bool:
        """For the next run."""
        is_trusted = self._lead >= _DECISIVE_LEAD and self._unchecked < _RUNS_BETWEEN_CHECKS
        return self.has_lost or not (is_trusted or self._default_seconds)

    def add(self, had_settings: bool, seconds: float) -> None:
        """A run that failed takes infinitely long."""
        has_failed = seconds == float("inf")
        if had_settings and self._default_seconds:
            is_loss = seconds > _LOSS * self._default_seconds
            self._lead, self._unchecked = min(_DECISIVE_LEAD, self._lead + (-1 if is_loss else 1)), 0
        elif had_settings:
            self._unchecked += _RUNS_BETWEEN_CHECKS if has_failed else 1
        self._default_seconds = 0.0 if had_settings or has_failed else seconds
        fields = _HISTORY_VERSION, self._settings, self._lead, self._unchecked, self._default_seconds
        write_state(self._path, " ".join(map(str, fields)).encode())
