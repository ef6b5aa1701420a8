"""The files and variables that a command names. `ctcc omp run` imports this: keep it lean."""

import os

from ctcc.driver.command import find_program
from ctcc.errors import CtccError

RUNTIME_PREFIXES = ("OMP_", "GOMP_", "KMP_", "GLIBC_TUNABLES")
_SCRIPT_SUFFIXES = (".sh", ".py", ".pl", ".R", ".jl")


def find_executable(name: str) -> str:
    if path := find_program(name):
        return path
    if "=" in name and not os.path.exists(name):
        raise CtccError(f"{name} is not a program. Put variables before ctcc.")
    if os.path.isfile(name):
        remedy = "Make it executable with chmod +x." if "/" in name else f"Write it as ./{name}."
        raise CtccError(f"Cannot run {name}. {remedy}")
    raise CtccError(f"There is no program {name}. Check its name and PATH.")


def is_code(word: str) -> bool:
    if not (os.path.isfile(word) and os.access(word, os.R_OK)):
        return False
    with open(word, "rb") as file:
        return word.endswith(_SCRIPT_SUFFIXES) or file.read(4).startswith((b"#!", b"\x7fELF"))
