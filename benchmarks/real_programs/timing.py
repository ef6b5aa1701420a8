"""Running a command, for its output or its time."""

import subprocess
import time
from collections.abc import Sequence
from pathlib import Path


def run(command: Sequence[str], folder: Path, variables: dict[str, str]) -> bytes:
    finished = subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=False)
    if finished.returncode:
        raise SystemExit(f"In {folder}, {command} failed:\n{finished.stderr.decode(errors='replace')}")
    return finished.stdout


def seconds_of(command: Sequence[str], folder: Path, variables: dict[str, str]) -> float:
    started = time.perf_counter()
    run(command, folder, variables)
    return time.perf_counter() - started
