"""Building, running and timing the bundled kernels."""

import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from ctcc.driver.command import resolve
from ctcc.driver.compile import plan_for
from ctcc.driver.plan import PASS_THROUGH
from ctcc.driver.tuned_compile import run_tuned
from ctcc.errors import CtccError
from ctcc.store.searches import save_search
from ctcc.tuners.file.explore import Budget, explore
from ctcc.tuners.file.request import Workloads, read_sources
from ctcc.tuners.file.summary import Summary
from ctcc.tuners.kernels import Kernel, Precision, Variant
from ctcc.tuning.measure import compare_launches
from ctcc.tuning.processes import Launch
from ctcc.tuning.results import Observer


def wrapper_for(kernel: Kernel) -> str:
    return "ctcc++" if kernel.language == "c++" else "ctcc"


def kernel_command(
    kernel: Kernel, precision: Precision, program: Path | str, variant: Variant = "serial"
) -> list[str]:
    return ["-O2", *kernel.compile_arguments(precision, variant), "-o", str(program)]


def run_kernel(kernel: Kernel, precision: Precision, size: int | None) -> int:
    """The kernel's exit status."""
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch:
        program = Path(scratch, kernel.name)
        _build(kernel, precision, program, tuned=True)
        return subprocess.run([program, *([str(size)] if size else [])]).returncode


def explore_kernel(
    kernel: Kernel, precision: Precision, size: int | None, trials: int, observer: Observer
) -> Summary:
    """Leaves no program behind."""
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch:
        sources = read_sources(wrapper_for(kernel), kernel_command(kernel, precision, kernel.name))
        workloads = Workloads((f"{{}} {size}",) if size else ())
        summary = explore(
            replace(sources, output=Path(scratch, kernel.name)), workloads, Budget(trials), observer
        )
    summary["output"] = None
    save_search(summary)
    return summary


def bench_kernel(kernel: Kernel, precision: Precision, rounds: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch:
        plain, tuned = Path(scratch, "plain"), Path(scratch, "tuned")
        _build(kernel, precision, plain, tuned=False)
        source = _build(kernel, precision, tuned, tuned=True)
        _, control, gain = compare_launches([Launch((str(path),)) for path in (plain, plain, tuned)], rounds)
    return {
        "kernel": kernel.name,
        "precision": precision,
        "source": source,
        "speedup": gain.speedup,
        "interval": list(gain.interval),
        "control": control.speedup,
    }


def _build(kernel: Kernel, precision: Precision, program: Path, tuned: bool) -> str:
    """Says where its flags came from."""
    command = resolve(wrapper_for(kernel), kernel_command(kernel, precision, program))
    if tuned:
        invocation, plan = plan_for(command)
        if run_tuned(command, invocation, plan):
            return plan.source
    if subprocess.run([*command.prefix, *command.arguments], executable=command.program).returncode:
        raise CtccError(
            f"{command.prefix[-1]} cannot build {kernel.path}. Name gcc or clang in CTCC_CC and CTCC_CXX."
        )
    return PASS_THROUGH
