"""Runs a command with the recorder loaded, on LLVM's runtime, since libgomp has no tool interface."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ctcc.errors import CtccError
from ctcc.searching.installed import installed_compilers
from ctcc.searching.native_library import native_library
from ctcc.tuners.openmp.trace.records import SIZES, Process, read_busiest_process
from ctcc.tuning.processes import Launch

_RUNTIME_NAMES = ("libomp.so.5", "libomp.so")
_PASSED_ON = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class Recording:
    process: Process
    processes: int  # that used OpenMP
    status: int  # negative for a signal


def record(launch: Launch, output: int | None) -> Recording:
    """`output` is the descriptor for the program's standard output, if not our own."""
    compilers = [compiler.command[0] for compiler in installed_compilers()] or ["cc"]
    defines = [f"-D{name}={size}" for name, size in SIZES.items()]
    recorder = native_library(
        Path(__file__).with_name("recorder.c"), compilers[-1], [*defines, "-ldl", "-pthread"]
    )
    runtime = next(_llvm_runtimes(compilers), None)
    environment = dict(launch.env or os.environ)
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch:
        libraries, records = Path(scratch, "libraries"), Path(scratch, "records")
        libraries.mkdir()
        records.mkdir()
        # Through a link, since the variable is a list and the cache's path may hold its separator.
        (libraries / recorder.name).symlink_to(recorder)
        if runtime:
            (libraries / "libgomp.so.1").symlink_to(runtime)
        environment |= {
            "LD_LIBRARY_PATH": ":".join(filter(None, (str(libraries), environment.get("LD_LIBRARY_PATH")))),
            "OMP_TOOL": "enabled",
            "OMP_TOOL_LIBRARIES": str(libraries / recorder.name),
            "CTCC_TRACE_FOLDER": str(records),
        }
        status = _run(launch.argv, environment, output)
        process, count = read_busiest_process(records, time.monotonic_ns() if status else None)
    if not process:
        raise CtccError(f"Nothing was recorded. {_why_nothing(status, runtime)}")
    return Recording(process, count, status)


def _llvm_runtimes(compilers: list[str]) -> Iterator[Path]:
    """Where the user's search path or a compiler has one."""
    folders = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    yield from (
        path for each in folders for name in _RUNTIME_NAMES if (path := Path(each, name).absolute()).is_file()
    )
    for compiler in compilers:
        for name in _RUNTIME_NAMES:
            answer = subprocess.run([compiler, f"-print-file-name={name}"], capture_output=True).stdout
            if (path := Path(os.fsdecode(answer.strip()))).is_absolute():
                yield path


def _run(argv: tuple[str, ...], environment: dict[str, str], output: int | None) -> int:
    """A signal to stop goes to the program, and what it did until then is still reported."""
    try:
        child = subprocess.Popen(argv, env=environment, stdout=output, close_fds=False)
    except OSError as error:
        raise CtccError(f"Cannot run {argv[0]}: {error.strerror}. A script needs a #! line.") from error
    with child:
        heeded = [number for number in _PASSED_ON if signal.getsignal(number) != signal.SIG_IGN]
        handlers = [signal.signal(number, lambda number, _: child.send_signal(number)) for number in heeded]
        try:
            return child.wait()
        finally:
            for number, handler in zip(heeded, handlers, strict=True):
                signal.signal(number, handler)


def _why_nothing(status: int, runtime: Path | None) -> str:
    if not runtime:
        return "Tracing needs LLVM's OpenMP runtime, libomp, for gcc's programs too. Install it (libomp-dev)."
    if status:
        return (
            f"The command ended with status {status} before it used OpenMP. Check its arguments and input. "
            "If it runs without ctcc, it calls something that LLVM's runtime lacks: build it with clang."
        )
    return (
        "The command ran no OpenMP code, or has a libgomp that cannot be replaced. Build it with -fopenmp, "
        "without -static and without an RPATH that leads to libgomp."
    )
