"""The code that link-time optimisation leaves, and whether a link with nests rounds as one without."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from ctcc.toolchains.worked_out import numbers_of

if TYPE_CHECKING:
    from ctcc.toolchains.compiler import Compiler

_PRINTS_MODULES = "-Wl,-plugin-opt=-print-before=pre-isel-intrinsic-lowering,-plugin-opt=jobs=1"
_FUNCTION = re.compile(rb"^(?:;; Function|define) ", re.MULTILINE)
_GCC_FUSES = re.compile(rb"\.(?:COND_)?FN?M[AS] ")
_LLVM_TABLE = re.compile(
    rb"^(@\S+) = [^\n]*\bconstant [^\n]*\[(?:[89]|\d\d+) x (?:\[\d+ x )*(?:double|float)\b", re.MULTILINE
)
_LLVM_FEATURES = re.compile(rb'"target-features"="([^"]*)"')
_CALL = b"ctcc_nest_"


class LinkDump:
    """`flags` make a link show its code: gcc's in files of the folder, and clang's among its messages."""

    def __init__(self, compiler: Compiler, folder: str) -> None:
        self._folder, self.is_silent = Path(folder), compiler.family == "gcc"
        self.flags = (
            ["-fdump-tree-optimized", "-dumpdir", f"{folder}/"] if self.is_silent else [_PRINTS_MODULES]
        )

    def read(self, stderr: bytes) -> bytes:
        return b"".join(map(Path.read_bytes, self._folder.glob("*.optimized"))) if self.is_silent else stderr


def rounds_the_same(plain: bytes, edited: bytes) -> bool:
    """Inlining across files can bring a function constants, a table of them, or its caller's target."""
    callers = [each for each in _FUNCTION.split(edited)[1:] if _CALL in each]
    names = {name for each in callers for name in re.findall(rb"@[\w.$]+", each)}
    return (
        bool(callers)
        and numbers_of(plain) == numbers_of(edited)
        and names.isdisjoint(_LLVM_TABLE.findall(edited))
        and not any(map(_GCC_FUSES.search, callers))
        and len({b"+fma" in each for each in _LLVM_FEATURES.findall(plain)}) < 2
    )
