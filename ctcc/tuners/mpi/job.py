"""The user's launch command: what identifies it, and what it already sets."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from ctcc import cache
from ctcc.driver.target import this_machine
from ctcc.errors import CtccError

_LAUNCHER = re.compile(r"mpirun|mpiexec|orterun|prterun|srun")
_MPI_VARIABLE = re.compile(
    r"(OMPI_MCA|PRTE_MCA|MPIR_CVAR|MPIR_PARAM|MPICH|HYDRA|UCX)_|SLURM_(CPU_BIND|DIST|HINT)"
)
# They decide the ranks, or the library, where the command does not.
_CIRCUMSTANCES = (
    *("SLURM_NTASKS", "SLURM_JOB_NUM_NODES", "SLURM_TASKS_PER_NODE", "PBS_NP", "NCPUS", "LSB_DJOB_NUMPROC"),
    *("NSLOTS", "OMP_NUM_THREADS", "LD_LIBRARY_PATH"),
)
_NAMES_SETTINGS_FILES = re.compile(r"--?(tune|am|app|configfile)|mca_\w*(param_files|file_prefix)")
# The libraries take several spellings of one parameter.
_SPELLING = re.compile(r"^(OMPI_MCA_|PRTE_MCA_|MPIR_CVAR_|MPIR_PARAM_|MPICH_|UCX_(MM_|POSIX_|SYSV_)?)")
_LARGEST_SETTINGS_FILE = 1 << 20


class Job:
    """`name` makes one application of commands whose arguments differ."""

    def __init__(self, command: Sequence[str], name: str | None = None) -> None:
        self.command, self.name = tuple(command), name
        launcher = shutil.which(command[0])
        if not launcher:
            raise CtccError(f"There is no program {command[0]}. Check its name and PATH, or load your MPI.")
        self.launcher = launcher

    @property
    def is_srun(self) -> bool:
        return os.path.basename(self.launcher) == "srun"

    def require_launcher(self) -> None:
        if not _LAUNCHER.match(os.path.basename(self.launcher)):
            raise CtccError(
                f"{self.command[0]} is not mpirun, mpiexec or srun. Start the command with one of them, "
                "and put any variables before ctcc."
            )

    @cached_property
    def programs(self) -> list[str]:
        """The executables that the command names. No launcher's options are parsed: they differ too much."""
        return [os.path.realpath(path) for path in map(shutil.which, self.command[1:]) if path]

    @property
    def subject(self) -> str:
        return cache.digest(self.name or self.programs)

    @cached_property
    def key(self) -> str:
        """Equal for launches that communicate alike."""
        what = self.name or (self.command[1:], os.getcwd(), cache.stamps(self.programs))
        where = this_machine().key(), len(os.sched_getaffinity(0)), [*map(os.environ.get, _CIRCUMSTANCES)]
        return cache.digest(what, os.path.realpath(self.launcher), cache.stamp(self.launcher), where)

    @property
    def workload(self) -> str:
        """Equal where a timing carries over."""
        return cache.digest(self.key, self.variables)

    @property
    def variables(self) -> dict[str, str]:
        return {name: value for name, value in sorted(os.environ.items()) if _MPI_VARIABLE.match(name)}

    def mentioned(self, files: Iterable[str] = ()) -> set[str]:
        """Every option and parameter that the user may have set, here or in these files, by its plain name.

        It takes in the application's own arguments too, which at worst leaves a knob untouched.
        """
        words = [*self.command[1:], *self.variables, self.variables.get("OMPI_MCA_mca_base_env_list", "")]
        pairs = [
            *zip(self.command, self.command[1:], strict=False),
            *(word.partition("=")[::2] for word in self.command),
        ]
        named = [value for option, value in pairs if _NAMES_SETTINGS_FILES.fullmatch(option)]
        words += map(_settings_in, [*files, *(path for paths in named for path in re.split("[,:]", paths))])
        return {plain_name(re.sub("^--", "-", word)) for word in re.findall(r"[\w-]+", " ".join(words))}


def plain_name(parameter: str) -> str:
    return _SPELLING.sub("", parameter).replace("btl_vader_", "btl_sm_")


def _settings_in(path: str) -> str:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    with Path(path).open(errors="replace") as file:
        return re.sub("#.*", "", file.read(_LARGEST_SETTINGS_FILE))
