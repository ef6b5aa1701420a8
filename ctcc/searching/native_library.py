"""The small C libraries that ctcc loads into a user's program, built on first use."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ctcc import cache
from ctcc.driver.command import find_program
from ctcc.errors import CtccError
from ctcc.locations import cache_folder, make_folder
from ctcc.toolchains.compiler import steering, without_dependency_variables


def native_library(source: Path, compiler: str, flags: Sequence[str] = ()) -> Path:
    """`source` as a shared library, alone in its folder. `flags` follow the source, so they may hold -l."""
    program = find_program(compiler)
    if program is None:
        raise CtccError(f"ctcc builds its {source.name} with {compiler}, which is not on PATH. Install it.")
    # One MPI's wrapper differs from another's only in where its link leads.
    builder = os.path.realpath(program), cache.stamp(program), steering(), os.uname().machine
    folder = Path(cache_folder(), "libraries", cache.digest(source.read_bytes(), builder, list(flags)))
    library = folder / f"libctcc-{source.stem}.so"
    if library.exists():
        return library
    make_folder(str(folder))
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        partial = Path(scratch, library.name)
        done = subprocess.run(
            [program, "-O2", "-shared", "-fPIC", "-o", partial, source, *flags],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=without_dependency_variables(),
        )
        if done.returncode:
            errors = done.stderr.decode(errors="replace").strip()[-2000:]
            raise CtccError(f"{compiler} cannot build ctcc's {source.name}. Mend what it names:\n{errors}")
        partial.replace(library)
    return library
