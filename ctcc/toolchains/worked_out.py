"""The floating-point numbers that a compiler's optimiser leaves in a unit, or works out."""

from __future__ import annotations

import re
import struct

from ctcc.process_tree import run_tree
from ctcc.toolchains.compiler import Compiler, without_dependency_variables

_OPTIMISED_CODE = {
    "gcc": ("-g0", "-fdump-tree-optimized=stdout", "-o", "/dev/null"),
    "clang": ("-g0", "-emit-llvm", "-o", "-"),
}
# With these, what it works out is rounded as in a run.
NO_SHORT_CUTS = {"gcc": "-fno-builtin", "clang": "-ffp-contract=off"}
_NUMBER = re.compile(rb"\b(?:0x([0-9A-F]{16})|(\d\.\d+e[+-]\d+))\b")
_FOR_THE_DEBUGGER = re.compile(rb"  # DEBUG .*")
# Numbers such as 400 and 0.25 come and go with inlining, and a product of two of them is exact.
_EXACT_BELOW = 1 << 24
_SMALLEST_STEP = 2.0**-8


def numbers_in(compiler: Compiler, words: list[str]) -> set[str] | None:
    """`words` compile one source with -S."""
    argv = [compiler.command[0], *words, *_OPTIMISED_CODE[compiler.family]]
    done = run_tree(argv, without_dependency_variables())
    return None if done.returncode else numbers_of(done.stdout)


def numbers_dumped(path: str) -> set[str] | None:
    """By a compile that may have had -g. None if it wrote no dump."""
    try:
        with open(path, "rb") as file:
            return numbers_of(_FOR_THE_DEBUGGER.sub(b"", file.read()))
    except OSError:
        return None


def numbers_of(code: bytes) -> set[str]:
    """Without their signs."""
    found = (
        struct.unpack(">d", bytes.fromhex(bits.decode()))[0] if bits else float(decimal)
        for bits, decimal in set(_NUMBER.findall(code))
    )
    return {
        abs(each).hex() for each in found if not (abs(each) < _EXACT_BELOW and each % _SMALLEST_STEP == 0)
    }
