"""Running a command for its time or its memory, and ctcc homes that have seen no source yet."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from benchmarks.real_programs.workspace import CTCC_FOR, environment

T = TypeVar("T")

_LOOP = "void scale(float *a, int n) { for (int i = 0; i < n; i++) a[i] *= 3; }\n"


class Bench:
    """A scratch folder, with a ctcc home in which both compilers are already probed."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self._probed_home = scratch / "probed"
        self._probed_home.mkdir()
        for compiler, name in (("gcc", "tiny.c"), ("g++", "tiny.cc")):
            (scratch / name).write_text(_LOOP)
            run([CTCC_FOR[compiler], "-O2", "-c", name], scratch, environment(self._probed_home))

    def cold_environment(self) -> dict[str, str]:
        """Neither ctcc nor ccache has anything cached here for a source that is measured."""
        state = Path(tempfile.mkdtemp(dir=self.scratch))
        shutil.copytree(self._probed_home, state / "ctcc")
        return environment(state / "ctcc") | {"CCACHE_DIR": str(state / "ccache")}


def run(command: Sequence[str], folder: Path, variables: dict[str, str]) -> bytes:
    finished = subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=False)
    if finished.returncode:
        raise SystemExit(f"In {folder}, {command} failed:\n{finished.stderr.decode(errors='replace')}")
    return finished.stdout


def seconds_of(command: Sequence[str], folder: Path, variables: dict[str, str]) -> float:
    started = time.perf_counter()
    run(command, folder, variables)
    return time.perf_counter() - started


def rotated(items: Sequence[T], turn: int) -> list[T]:
    start = turn % len(items)
    return [*items[start:], *items[:start]]


def python_peak_megabytes(command: Sequence[str], folder: Path, variables: dict[str, str]) -> float:
    """The peak resident size of the process, polled for as long as it is Python.

    The peak that wait4 reports would be the compiler's.
    """
    peak = 0
    with subprocess.Popen(
        command, cwd=folder, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            peak = max(peak, _python_peak_bytes(process.pid))
            time.sleep(0.0005)
    if process.returncode or not peak:
        raise SystemExit(f"In {folder}, {command} failed or never ran {sys.executable}.")
    return peak / 1e6


def _python_peak_bytes(pid: int) -> int:
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        # Asked second, so that a status read after an exec of the compiler is never counted.
        is_python = os.path.samefile(f"/proc/{pid}/exe", sys.executable)
    except OSError:  # It has just ended.
        return 0
    _, _, figure = status.partition("VmHWM:")
    return 1024 * int(figure.split()[0]) if is_python and figure else 0
