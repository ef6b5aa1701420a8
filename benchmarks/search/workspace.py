"""The working folder: for each program and method, the builds that it ended with and what they cost."""

import os
import subprocess
from pathlib import Path
from typing import TypeVar

import msgspec

from benchmarks.real_programs.workspace import environment
from ctcc.atomic import write_atomically
from ctcc.errors import CtccError
from ctcc.tuners.kernels import Kernel

VERSION = 1
WINNER = "program"
BASELINE = "gcc -O2"

_CXX = {"gcc": "g++", "clang-19": "clang++-19", "ctcc": "ctcc++"}
_RUN_SECONDS = 60


class Saved(msgspec.Struct, kw_only=True):
    version: int = VERSION


SavedType = TypeVar("SavedType", bound=Saved)


def save(path: Path, result: Saved) -> None:
    write_atomically(path, msgspec.json.encode(result))


def load(path: Path, kind: type[SavedType]) -> SavedType | None:
    if not path.exists():
        return None
    try:
        result = msgspec.json.decode(path.read_bytes(), type=kind)
    except msgspec.DecodeError as error:
        raise CtccError(f"Cannot read {path}: {error}. Delete it to measure it again.") from error
    if result.version > VERSION:
        raise CtccError(f"{path} is from a newer benchmark. Give another --work folder.")
    return result


def search_environment(folder: Path, cache: Path) -> dict[str, str]:
    """No search learns from another, but all share the compiler probes, as a user's searches do."""
    variables = environment(folder)
    del variables["CTCC_HOME"]
    return variables | {
        "XDG_DATA_HOME": str(folder / "data"),
        "XDG_CACHE_HOME": str(cache),
        "CTCC_TARGET": "native",
    }


def compiler_for(kernel: Kernel, name: str) -> str:
    return _CXX[name] if kernel.language == "c++" else name


def build(kernel: Kernel, command: str, program: Path) -> subprocess.CompletedProcess[bytes]:
    """`command` is a C compiler and its flags."""
    name, *flags = command.split()
    program.parent.mkdir(parents=True, exist_ok=True)
    argv = [compiler_for(kernel, name), *flags, *kernel.compile_arguments("double"), "-o", str(program)]
    return subprocess.run(argv, capture_output=True, check=False)


def built_baseline(kernel: Kernel, work: Path) -> Path:
    program = work / kernel.name / "baseline" / WINNER
    if not program.exists() and (done := build(kernel, BASELINE, program)).returncode:
        raise CtccError(f"{kernel.name} does not build. Fix that first.\n{os.fsdecode(done.stderr)}")
    return program


def output_of(program: Path, seconds: float = _RUN_SECONDS) -> bytes | None:
    """None if it fails."""
    try:
        return subprocess.run([program], capture_output=True, timeout=seconds, check=True).stdout
    except subprocess.SubprocessError:
        return None
