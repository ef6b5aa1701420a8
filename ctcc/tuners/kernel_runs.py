"""Building, running and exploring the bundled kernels."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ctcc.driver.command import find_program, resolve
from ctcc.driver.compile import plan_for
from ctcc.driver.plan import PASS_THROUGH
from ctcc.driver.tuned_compile import run_tuned
from ctcc.errors import CtccError
from ctcc.machine.detect import detect_gpus
from ctcc.searching.openmp.host import started_with, this_host
from ctcc.searching.openmp.space import claimed_knobs, users_variables
from ctcc.searching.summary import ProgramSummary, save_search
from ctcc.tuners.file.explore import explore
from ctcc.tuners.file.request import Workloads, read_sources
from ctcc.tuners.kernels import THREADED, Kernel, Precision, Variant
from ctcc.tuning.plan import Budget
from ctcc.tuning.processes import Launch
from ctcc.tuning.results import Observer
from ctcc.tuning.subject import Rules

PINNED = {"omp_bind": "spread"}


@dataclass(frozen=True)
class Case:
    """One program, and the problem that it is given."""

    kernel: Kernel
    precision: Precision
    variant: Variant = "serial"
    size: int | None = None

    @property
    def arguments(self) -> tuple[str, ...]:
        return (str(self.size),) if self.size else ()

    @property
    def checked_arguments(self) -> tuple[str, ...]:
        return self.arguments if self.variant == "serial" else (*self.arguments, "--check")

    @property
    def timed_arguments(self) -> tuple[str, ...]:
        return self.arguments if self.variant == "serial" else (*self.arguments, "--time")

    @property
    def rules(self) -> Rules:
        """Parallel variants time themselves: on a GPU or many cores, starting takes longer than computing."""
        return Rules(metric=None if self.variant == "serial" else r"seconds (\S+)", watch_files=False)


def wrapper_for(kernel: Kernel) -> str:
    return "ctcc++" if kernel.language == "c++" else "ctcc"


def kernel_command(
    kernel: Kernel, precision: Precision, program: Path | str, variant: Variant = "serial"
) -> list[str]:
    return ["-O2", *kernel.compile_arguments(precision, variant), "-o", str(program)]


def cuda_obstacle() -> str | None:
    """Why the CUDA variants cannot run here."""
    if not detect_gpus():
        return "nvidia-smi finds no GPU here"
    return None if find_program("nvcc") else "nvcc is not on PATH"


def require_cuda() -> None:
    if obstacle := cuda_obstacle():
        raise CtccError(
            f"The CUDA variants cannot run: {obstacle}. Use a machine with an NVIDIA GPU and nvcc."
        )


@contextmanager
def own_environment(added: Mapping[str, str] | None = None) -> Iterator[None]:
    """A compile marks its compiler in the environment, and the next would then pass over a wrapper script."""
    before = dict(os.environ)
    os.environ.update(added or {})
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def run_kernel(case: Case, placement: str | None = None) -> int:
    """The exit status of a run that checks itself. Threads are pinned, unless the user has seen to that."""
    pin = case.variant in THREADED and "omp_bind" not in claimed_knobs(users_variables())
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch:
        program = Path(scratch, case.kernel.name)
        build_tuned(case, program)
        argv = (str(program), *case.checked_arguments, *([f"--placement={placement}"] if placement else []))
        launch = started_with(PINNED if pin else {}, Launch(argv), this_host())
        return subprocess.run(launch.argv, env=launch.env).returncode


@own_environment()
def explore_kernel(
    case: Case, trials: int, observer: Observer, program: Path | None = None
) -> ProgramSummary:
    """Leaves the winner at `program`, or nowhere."""
    kernel = case.kernel
    command = kernel_command(kernel, case.precision, kernel.name, case.variant)
    runs = (" ".join(["{}", *case.timed_arguments]),) if case.timed_arguments else ()
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch:
        sources = replace(
            read_sources(wrapper_for(kernel), command), output=program or Path(scratch, kernel.name)
        )
        summary = explore(sources, Workloads(runs, rules=case.rules), Budget(trials), observer)
    summary["output"] = None
    save_search(summary)
    return summary


def build_plain(case: Case, program: Path) -> None:
    command = resolve(
        wrapper_for(case.kernel), kernel_command(case.kernel, case.precision, program, case.variant)
    )
    if subprocess.run([*command.prefix, *command.arguments], executable=command.program).returncode:
        remedy = "Name gcc or clang in CTCC_CC and CTCC_CXX"
        if case.variant != "serial":
            remedy = "Mend what it names" if case.variant == "cuda" else f"{remedy}; clang needs libomp"
        raise CtccError(f"{command.prefix[-1]} cannot build {case.kernel.source(case.variant)}. {remedy}.")


@own_environment()
def build_tuned(case: Case, program: Path) -> str:
    """As a plain ctcc compile does. Says where its flags came from."""
    command = resolve(
        wrapper_for(case.kernel), kernel_command(case.kernel, case.precision, program, case.variant)
    )
    invocation, plan = plan_for(command)
    if run_tuned(command, invocation, plan):
        return plan.source
    build_plain(case, program)
    return PASS_THROUGH
