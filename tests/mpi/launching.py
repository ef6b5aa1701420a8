"""Real launches under Debian's two MPI libraries."""

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from ctcc.tuners.mpi.controls import Controls
from ctcc.tuners.mpi.job import MpiJob
from ctcc.tuners.mpi.library import find_library
from ctcc.tuners.mpi.profiling import profile_quietly
from ctcc.tuners.mpi.sampling import source_of
from ctcc.tuning.processes import Launch, Processes
from tests.sandbox import CTCC

SOURCES = Path(__file__).with_name("programs")


class Installed(NamedTuple):
    family: str

    @property
    def needed(self):
        return pytest.mark.needs(f"mpicc.{self.family}", f"mpirun.{self.family}")


OPEN_MPI, MPICH = Installed("openmpi"), Installed("mpich")


class Mpi:
    def __init__(self, installed, programs, home):
        self.family, self._programs = installed.family, programs
        # The tests share ctcc's cache, as a user's runs do: the profiler is built once.
        (programs / "cache").mkdir(exist_ok=True)
        if not (home / "cache").exists():
            (home / "cache").symlink_to(programs / "cache")

    @staticmethod
    def inherited_settings():
        return [name for name in os.environ if name.startswith(("OMPI_MCA_", "MPIR_CVAR_", "UCX_", "SLURM_"))]

    def build(self, name, *flags):
        """A bundled program, or a file in programs/."""
        program = self._programs / "".join([self.family, "-", name, *flags])
        source = SOURCES / name if "." in name else source_of(name)
        compiler = {".f90": "mpifort", ".cpp": "mpicxx"}.get(source.suffix, "mpicc")
        if not program.exists():
            subprocess.run([f"{compiler}.{self.family}", *flags, source, "-lm", "-o", program], check=True)
        return str(program)

    def launcher(self, ranks=2):
        crowded = self.family == "openmpi" and ranks > len(os.sched_getaffinity(0))
        return [f"mpirun.{self.family}", *["--oversubscribe"] * crowded, "-n", str(ranks)]

    def job(self, name, *arguments, options=(), ranks=2):
        return [*self.launcher(ranks), *options, self.build(name), *map(str, arguments)]

    def profile(self, command):
        with Processes() as processes:
            return profile_quietly(MpiJob(command), Launch(tuple(command)), processes, 60)

    def controls(self, command, profile=None, any_order=False):
        profile = profile or self.profile(command)
        return Controls(MpiJob(command), find_library(MpiJob(command), profile), profile, any_order)


def ctcc_mpi(*words, status=0, env=None, **options):
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    command = [CTCC, "mpi", *map(str, words)]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | (env or {}), timeout=60, **options
    )
    assert "Traceback" not in done.stderr
    assert done.returncode == status or (status is None and done.returncode), done.stderr
    return done


def explained(command, *options):
    return json.loads(ctcc_mpi("run", "--json", *options, "--", *command).stdout)
