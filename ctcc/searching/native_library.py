"""ctcc's small C programs, and the libraries that it loads into a user's program, built on first use."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ctcc import cache
from ctcc.driver.command import find_program
from ctcc.errors import CtccError
from ctcc.locations import cache_folder, make_folder
from ctcc.toolchains.compiler import run_probe, steering


def native_library(source: Path, compiler: str, flags: Sequence[str] = ()) -> Path:
    """`source` as a shared library, alone in its folder. `flags` follow the source, so they may hold -l."""
    return _built(source, compiler, f"libctcc-{source.stem}.so", ["-shared", "-fPIC"], flags)


def native_program(source: Path, compiler: str, flags: Sequence[str] = ()) -> Path:
    return _built(source, compiler, f"ctcc-{source.stem}", ["-x", "c", "-Wl,--no-as-needed"], flags)


def _built(source: Path, compiler: str, name: str, kind: list[str], flags: Sequence[str]) -> Path:
    program = find_program(compiler)
    if program is None:
        raise CtccError(f"ctcc builds its {source.name} with {compiler}, which is not on PATH. Install it.")
    # One MPI's wrapper differs from another's only in where its link leads.
    builder = os.path.realpath(program), cache.stamp(program), steering(), os.uname().machine
    folder = Path(cache_folder(), "libraries", cache.digest(source.read_bytes(), builder, list(flags)))
    library = folder / name
    if library.exists():
        return library
    make_folder(str(folder))
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        partial = Path(scratch, library.name)
        done = run_probe([program, "-O2", *kind, "-o", str(partial), str(source), *flags], {})
        if done is None or done.returncode:
            errors = done.stderr.decode(errors="replace").strip()[-2000:] if done else "It did not answer."
            raise CtccError(f"{compiler} cannot build ctcc's {source.name}. Mend what it names:\n{errors}")
        partial.replace(library)
    return library
