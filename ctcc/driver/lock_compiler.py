"""Lets a lock's compiler serve every call, from a build system's first probe on."""

import os

from ctcc.driver.command import OWN_NAMES, Command, find_program
from ctcc.driver.lock_file import read_lock
from ctcc.errors import CtccError
from ctcc.toolchains.compiler import Compiler, identify
from ctcc.toolchains.dialects import DIALECTS

# Each MPI wrapper, and how the variables that name its compiler end.
_MPI_WRAPPERS = {"mpicc": "CC", "mpicxx": "CXX", "mpic++": "CXX", "mpiCC": "CXX"}


def use_locked_compiler(command: Command, lock_path: str) -> None:
    """Unless the user named one, or it is missing."""
    if command.named or command.compiles_cuda or not (name := _locked_name(lock_path)):
        return
    locked = find_compiler(name, cxx=os.path.basename(command.compiler) == "c++")
    if locked and (path := locked.command[0]) != command.compiler:
        command.prefix, command.program, command.compiler = [path], path, path
        command.stands_in = True


def steer_mpi_wrapper(command: Command, lock_path: str) -> None:
    """So that `ctcc mpicc` has the compiler that `OMPI_CC=ctcc mpicc` would have."""
    kind = _MPI_WRAPPERS.get(os.path.basename(command.compiler).partition(".")[0])
    if kind is None:
        return
    variables = [f"{family}_{kind}" for family in ("OMPI", "MPICH")]
    chosen = [os.path.basename(os.environ.get(name, "")) for name in (*variables, f"CTCC_{kind}")]
    if not set(chosen) <= {"", *OWN_NAMES} or not (name := _locked_name(lock_path)):
        return
    own = identify([command.compiler])
    if own and own.name != name and (locked := find_compiler(name, cxx=kind == "CXX")):
        command.unsteered, command.stands_in = dict(os.environ), True
        os.environ.update(dict.fromkeys(variables, locked.command[0]))


def _locked_name(lock_path: str) -> str | None:
    try:
        return read_lock(lock_path).compiler
    except CtccError:  # A probe would count a message as failure. The first real compile gives it.
        return None


def find_compiler(name: str, cxx: bool) -> Compiler | None:
    """`name` is a family and a major version."""
    family, _, major = name.partition("-")
    driver = DIALECTS[family].cxx_driver if cxx else family
    for path in filter(None, map(find_program, ("c++" if cxx else "cc", f"{driver}-{major}", driver))):
        if (compiler := identify([path])) and compiler.name == name:
            return compiler
    return None
