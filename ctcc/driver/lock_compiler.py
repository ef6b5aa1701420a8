"""Lets a lock's compiler serve every call, from a build system's first probe on."""

from __future__ import annotations

import os

from ctcc.driver.command import find_program
from ctcc.driver.lock import read_lock
from ctcc.errors import CtccError
from ctcc.toolchains.compiler import identify

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.command import Command

_CXX_DRIVERS = {"gcc": "g++", "clang": "clang++"}


def use_locked_compiler(command: Command, lock_path: str) -> None:
    """Unless the user named one, or it is missing."""
    if command.named or command.is_nvcc:
        return
    try:
        name = read_lock(lock_path).compiler
    except CtccError:  # A probe would count a message as failure. The first real compile gives it.
        return
    path = find_compiler(name, cxx=os.path.basename(command.compiler) == "c++")
    if path and path != command.compiler:
        command.prefix, command.program, command.compiler = [path], path, path
        command.stands_in = True


def find_compiler(name: str, cxx: bool) -> str | None:
    """`name` is a family and a major version."""
    family, _, major = name.partition("-")
    driver = _CXX_DRIVERS[family] if cxx else family
    for path in filter(None, map(find_program, ("c++" if cxx else "cc", f"{driver}-{major}", driver))):
        if (compiler := identify([path], is_nvcc=False)) and compiler.name == name:
            return path
    return None
