"""Compiles generated C apart from the user's flags, into assembly that any unit can hold at its end."""

from __future__ import annotations

import os
import re
import tempfile

from ctcc import cache
from ctcc.process_tree import run_tree
from ctcc.toolchains.compiler import Compiler, steering, without_dependency_variables

_FLAGS = (
    "-x c -std=gnu11 -S -w -g0 -march=x86-64 -mtune=generic -fPIC -fno-plt -ffunction-sections -fno-lto"
    " -ffp-contract=off -fno-fast-math -fno-math-errno -fwrapv -fno-strict-aliasing -fno-stack-protector"
    " -fcf-protection=none -fno-jump-tables -fno-builtin -fasynchronous-unwind-tables -falign-loops=32"
)
_FAMILY_FLAGS = {
    "gcc": "-fno-tree-loop-distribute-patterns -fno-reorder-blocks-and-partition -fno-ipa-icf",
    # It would turn choices into branches, which data mispredicts.
    "clang": "-fno-addrsig -mllvm -x86-cmov-converter=false",
}
# The compiler's own vectoriser may raise exceptions in unused lanes, so it gets only integers.
_LEVELS = {
    ("gcc", False): "-O2 -fno-tree-vectorize -fpredictive-commoning",
    ("clang", False): "-O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops",
    ("gcc", True): "-O3",
    ("clang", True): "-O3",
}
_DROPPED = re.compile(r"\s*(#|$|\.(file|ident|addrsig|cfi_sections)\b|\.section\s+\"?\.note\.GNU-stack)")
_FUSED = re.compile(r"^\s*vfn?m(add|sub)", re.MULTILINE)
_FOREIGN_CALL = re.compile(r"^\s*(call|jmp)q?\s+\*?(?!ctcc_|\.L|%)[A-Za-z_]", re.MULTILINE)


def assembly_of(compiler: Compiler, code: str, vectorises: bool, may_fuse: bool) -> str | None:
    """None if the compiler fails, fuses operations unasked, or calls a library on its own account."""
    flags = f"{_FLAGS} {_FAMILY_FLAGS[compiler.family]} {_LEVELS[compiler.family, vectorises]}".split()
    key = ("generated code", compiler.command[0], compiler.version, flags, steering(), code)
    if (assembly := cache.recall(key)) is None:
        with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch:
            with open(path := f"{scratch}/nests.c", "w") as file:
                file.write(code)
            done = run_tree([compiler.command[0], *flags, path, "-o", "-"], without_dependency_variables())
        if done.returncode:
            return None
        assembly = os.fsdecode(done.stdout)
        cache.remember(key, assembly, cache.stamps([compiler.command[0]]))
    return (
        None
        if (_FUSED.search(assembly) and not may_fuse) or _FOREIGN_CALL.search(assembly)
        else str(assembly)
    )


def uses_wide_vectors(assembly: str, entry: str) -> bool:
    function = re.search(rf"^{entry}_avx2[\w.]*:.*?\.cfi_endproc", assembly, re.MULTILINE | re.DOTALL)
    return function is not None and "%ymm" in function[0]


def embedded(assemblies: list[str], alias_prefix: str) -> str:
    """As one top-level `asm`. A function whose name has the prefix becomes a weak alias of the library's."""
    lines = [".pushsection .text"]
    for number, assembly in enumerate(assemblies):
        assembly = re.sub(r"(?<![\w.])\.L", f".Lctcc{number}_", assembly)
        # Each has helpers of its own, under the same names.
        assembly = re.sub(
            rf"\bctcc_(?!nest_|{alias_prefix.removeprefix('ctcc_')})", f"ctcc_{number}_", assembly
        )
        kept = (line.partition("#")[0].strip() for line in assembly.splitlines() if not _DROPPED.match(line))
        lines += [line for line in kept if not re.match(rf"\.weak\s+{alias_prefix}", line)]
    # Unlike `.weak`, this leaves the user's own reference to the function strong.
    called = sorted(set(re.findall(rf"\b{alias_prefix}(\w+)", "\n".join(lines))))
    lines[1:1] = [f".weakref {alias_prefix}{name}, {name}" for name in called]
    quoted = (re.sub(r'["\\]', r"\\\g<0>", " ".join(line.split())) for line in (*lines, ".popsection"))
    return "__asm__(\n" + "\n".join(f'"{line}\\n"' for line in quoted) + ");\n"
