"""Builds of a kernel by the compiler alone ("plain"), by a release of ctcc, and by this one ("now")."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.real_programs.timing import run
from benchmarks.real_programs.workspace import CTCC_FOR, digest_of, environment
from benchmarks.serial_kernels import Case

_HEADER = "precompiled.h"
# Flags with which a build first precompiles the kernel's headers, and then uses them.
PRECOMPILED = ("-Winvalid-pch", "-include", _HEADER)


@dataclass(frozen=True)
class Builder:
    """Builds by this ctcc go into `current`, and the others into `work`. None is made twice."""

    work: Path
    current: Path
    scratch: Path
    released: Path | None

    def build(self, case: Case, side: str, flags: Sequence[str] = ("-O2",)) -> Path:
        wrapper = {"plain": [], "released": [str(self.released)], "now": [CTCC_FOR["gcc"]]}[side]
        tools = [*wrapper, case.compiler]
        command = [*tools, *flags, *case.kernel.compile_arguments("double")]
        program = (self.current if side == "now" else self.work) / _key(case, tools, command)
        if not program.exists():
            variables = environment(self.scratch / f"home-{side}") | {"CTCC_FROZEN": "1"}
            with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
                if _HEADER in flags:
                    _precompile(case, command, Path(folder), variables)
                run([*command, "-o", "program"], Path(folder), variables)
                shutil.copy(Path(folder, "program"), program.with_suffix(".partial"))
            program.with_suffix(".partial").rename(program)
        return program


def _key(case: Case, tools: list[str], command: list[str]) -> str:
    source = case.kernel.path
    paths = [Path(os.path.realpath(shutil.which(word) or word)) for word in tools]
    facts = (command, digest_of(source, source.parents[1] / "harness.h", *paths))
    return f"{case.kernel.name}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:16]}"


def _precompile(case: Case, command: list[str], folder: Path, variables: dict[str, str]) -> None:
    """Given `-include NAME`, both gcc and clang take NAME.gch in its place."""
    source = case.kernel.path
    includes = re.findall(r"^#include <.*\n", source.read_text(), re.MULTILINE)
    (folder / _HEADER).write_text("".join([f'#include "{source.parents[1]}/harness.h"\n', *includes]))
    words = [word for word in command if word not in (*PRECOMPILED, str(source), "-lm")]
    run([*words, "-x", f"{case.kernel.language}-header", _HEADER, "-o", f"{_HEADER}.gch"], folder, variables)
