"""The tools that come with a compiler for reading what instrumented programs write."""

import os
import shutil

from ctcc.toolchains.compiler import Compiler

PROFILE_SUFFIXES = (".gcda", ".profdata")


# To blame when one cannot be made, whatever else the trial has.
PROFILING = ("compiler", "pgo")


def merge_command(compiler: Compiler, folder: str) -> list[str]:
    """What turns raw counts into a profile. gcc needs nothing."""
    if compiler.family != "clang":
        return []
    return [compiler.companion("llvm-profdata"), "merge", "-o", f"{folder}/default.profdata", folder]


def gcov_command(compiler: Compiler) -> list[str]:
    """Counts can be read only by the tool of the same release."""
    if compiler.family == "clang":
        return [compiler.companion("llvm-cov"), "gcov"]
    # gcc does not know where its gcov is, but has PREFIX/libexec/gcc/TARGET/VERSION/cc1.
    parts = os.path.dirname(compiler.companion("cc1"))
    folder, target = os.path.normpath(f"{parts}/../../../../bin"), os.path.basename(os.path.dirname(parts))
    numbered = compiler.name.replace("gcc", "gcov")
    own = [
        f"{folder}/{name}" for name in (f"{target}-{numbered}", numbered, f"{target}-gcov", "gcov") if parts
    ]
    return [next(filter(None, map(shutil.which, [*own, numbered])), "gcov")]


def can_profile(compiler: Compiler) -> bool:
    return compiler.family != "nvcc" and compiler.accepts(["-fprofile-generate"], linking=True)
