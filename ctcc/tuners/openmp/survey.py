"""Finds the OpenMP code that a command runs, behind any script or interpreter, from the loader's log."""

import os
import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from ctcc.errors import CtccError
from ctcc.searching.openmp.binaries import RUNTIME_FILE, OpenMPUse, read_use
from ctcc.tuning.output_files import OutputFiles
from ctcc.tuning.processes import Launch, Processes

_INITIALISED = re.compile(r"(?:calling init|initialize program): (.+)")


@dataclass(frozen=True)
class Survey:
    files: list[Path]  # the programs and libraries that call the runtime
    use: OpenMPUse


def survey(launch: Launch, named: list[Path], time_limit: float) -> Survey:
    """Runs the command once. `named` are its files, for a static program, which the loader never sees."""
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch, Processes() as processes:
        logging = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": f"{scratch}/loader"}
        outputs = OutputFiles()
        try:
            outputs.clear(launch)
            run = processes.run(replace(launch, env=os.environ | logging), time_limit)
        finally:
            outputs.restore()
        logs = [os.fsdecode(log.read_bytes()) for log in Path(scratch).iterdir()]
    if not run.succeeded:
        raise CtccError(
            f"The command {run.ending}. It has to succeed before it can be tuned: check its arguments and "
            f"input, and give a long one more time with --timeout.\n{run.error_tail()}".strip()
        )
    loaded = {name for log in logs if RUNTIME_FILE.search(log) for name in _INITIALISED.findall(log)}
    runtimes = {name: found[1] for name in sorted(loaded) if (found := RUNTIME_FILE.search(name))}
    paths = {*named, *(Path(name).resolve() for name in loaded - runtimes.keys())}
    uses = {path: use for path in sorted(paths) if (use := read_use(path))}
    if not uses and not runtimes:
        raise CtccError(
            "The command loads no OpenMP runtime, so no setting could change it. "
            "Compile and link the program with -fopenmp."
        )
    # The loader logs a program by the name it was called by, which a script's `cd` or PATH can hide from us.
    unseen = not uses or not all(path.exists() for path in paths)
    runtime = min(runtimes.values() or [use.runtime for use in uses.values()])
    return Survey(list(uses), OpenMPUse(runtime, unseen or any(use.reads_schedule for use in uses.values())))
