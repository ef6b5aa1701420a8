"""The profiles that instrumented programs write."""

from ctcc.toolchains.compiler import Compiler


def merge_command(compiler: Compiler, folder: str) -> list[str]:
    """What turns raw counts into a profile. gcc needs nothing."""
    if compiler.family != "clang":
        return []
    return [compiler.companion("llvm-profdata"), "merge", "-o", f"{folder}/default.profdata", folder]
