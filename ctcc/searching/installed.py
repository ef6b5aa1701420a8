"""The compilers on this machine."""

import os
import re

from ctcc.driver.command import find_program
from ctcc.toolchains.compiler import Compiler, identify

_C_DRIVERS = re.compile(r"(gcc|clang)(-\d+)?")
_CXX_DRIVERS = re.compile(r"(g\+\+|clang\+\+)(-\d+)?")


def installed_compilers(cxx: bool = False, machine_words: list[str] | None = None) -> list[Compiler]:
    """One for each family and major version on PATH, newest first."""
    pattern = _CXX_DRIVERS if cxx else _C_DRIVERS
    names = {name for folder in os.get_exec_path() for name in _listing(folder) if pattern.fullmatch(name)}
    found: dict[str, Compiler] = {}
    for path in filter(None, map(find_program, sorted(names))):
        if compiler := identify([path, *(machine_words or [])], is_nvcc=False):
            found.setdefault(compiler.name, compiler)
    return sorted(found.values(), key=lambda compiler: (compiler.family, -major_version(compiler)))


def major_version(compiler: Compiler) -> int:
    return int(compiler.version.partition(".")[0])


def _listing(folder: str) -> list[str]:
    try:
        return os.listdir(folder or ".")
    except OSError:
        return []
