"""The compilers on this machine."""

import contextlib
import os
import re

from ctcc.driver.command import find_program
from ctcc.toolchains.compiler import Compiler, identify

_C_DRIVERS = re.compile(r"(gcc|clang)(-\d+)?")
_CXX_DRIVERS = re.compile(r"(g\+\+|clang\+\+)(-\d+)?")


def installed_compilers(cxx: bool = False, machine_words: list[str] | None = None) -> list[Compiler]:
    """One for each family and major version on PATH, newest first."""
    found: dict[str, Compiler] = {}
    for path in filter(None, map(find_program, names_on_path(_CXX_DRIVERS if cxx else _C_DRIVERS))):
        if compiler := identify([path, *(machine_words or [])]):
            found.setdefault(compiler.name, compiler)
    return sorted(found.values(), key=lambda compiler: (compiler.family, -major_version(compiler)))


def major_version(compiler: Compiler) -> int:
    return int(compiler.version.partition(".")[0])


def names_on_path(pattern: re.Pattern[str]) -> list[str]:
    names: set[str] = set()
    for folder in os.get_exec_path():
        with contextlib.suppress(OSError):
            names.update(filter(pattern.fullmatch, os.listdir(folder or ".")))
    return sorted(names)
