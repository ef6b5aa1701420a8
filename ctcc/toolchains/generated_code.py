"""Compiles generated C apart from the user's flags, into assembly that any unit can hold at its end."""

from __future__ import annotations

import os
import re
import tempfile

from ctcc import cache
from ctcc.process_tree import run_tree
from ctcc.toolchains.compiler import Compiler, steering, without_dependency_variables

_FLAGS = (
    "-x c -std=gnu11 -S -w -g0 -fPIC -fno-plt -ffunction-sections -fno-lto"
    " -ffp-contract=off -fno-fast-math -fno-math-errno -fwrapv -fno-strict-aliasing -fno-stack-protector"
    " -fno-jump-tables -fno-builtin -fasynchronous-unwind-tables -falign-loops=64"
)
_X86, _ARM = (
    "-march=x86-64 -mtune=generic -fcf-protection=none",
    "-march=armv8-a -mbranch-protection=none -mno-outline-atomics",
)
_GCC = "-fno-tree-loop-distribute-patterns -fno-reorder-blocks-and-partition -fno-ipa-icf"
_OWN_FLAGS = {
    ("gcc", "x86_64"): f"{_GCC} {_X86}",
    ("gcc", "aarch64"): f"{_GCC} {_ARM} -fno-section-anchors",
    # It would turn choices into branches, which data mispredicts.
    ("clang", "x86_64"): f"-fno-addrsig {_X86} -mllvm -x86-cmov-converter=false",
    ("clang", "aarch64"): f"-fno-addrsig {_ARM}",
}
# The compiler's own vectoriser may raise exceptions in unused lanes, so it gets only integers.
_LEVELS = {
    ("gcc", False): "-O2 -fno-tree-vectorize -fpredictive-commoning",
    ("clang", False): "-O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops",
    ("gcc", True): "-O3",
    ("clang", True): "-O3",
}
_FOR_A_LIBRARY = "-w -falign-loops=64 -fno-lto -fPIC -shared -nostdlib -x c - -lgcc"
_DROPPED = re.compile(
    r"\s*(#|//|$|\.(file|ident|addrsig|cfi_sections|arch)\b|\.section\s+\"?\.note\.GNU-stack)"
)
# On ARM64 a number may start with #.
_COMMENT = re.compile(r"//.*|#(?![-\d:]).*")
_FUSED = re.compile(r"^\s*v?fn?m(add|sub|la|ls)", re.MULTILINE)
_FOREIGN_CALL = re.compile(r"^\s*(callq?|jmpq?|bl?)\s+\*?(?!ctcc_|\.L|%)[A-Za-z_]", re.MULTILINE)
_VECTOR_REGISTER = re.compile(r"%ymm|\bv\d+\.\d+[bhsd]\b")


def assembly_of(
    compiler: Compiler, code: str, vectorises: bool, may_fuse: bool, is_kept: bool = True
) -> str | None:
    """None if the compiler fails, fuses operations unasked, or calls a library on its own account."""
    own = _OWN_FLAGS[compiler.family, compiler.architecture or ""]
    flags = f"{_FLAGS} {own} {_LEVELS[compiler.family, vectorises]}".split()
    flags += [f"--target={compiler.architecture}-linux-gnu"] * (compiler.family == "clang")
    key = ("generated code", compiler.command[0], compiler.version, flags, steering(), code)
    if (assembly := cache.recall(key)) is None:
        with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch:
            with open(path := f"{scratch}/nests.c", "w") as file:
                file.write(code)
            done = run_tree([compiler.command[0], *flags, path, "-o", "-"], without_dependency_variables())
        if done.returncode:
            return None
        assembly = os.fsdecode(done.stdout)
        if is_kept:
            cache.remember(key, assembly, cache.stamps([compiler.command[0]]))
    return (
        None
        if (_FUSED.search(assembly) and not may_fuse) or _FOREIGN_CALL.search(assembly)
        else str(assembly)
    )


def link_library(compiler: Compiler, options: list[str], code: str, path: str) -> bool:
    """The program that loads it supplies the C library. Its loops lie as well as luck could put them."""
    words = [*options, *_FOR_A_LIBRARY.split(), "-o", path]
    return not run_tree(
        [compiler.command[0], *words], without_dependency_variables(), code.encode()
    ).returncode


def uses_wide_vectors(assembly: str, entry: str) -> bool:
    function = re.search(rf"^{entry}_vectors[\w.]*:.*?\.cfi_endproc", assembly, re.MULTILINE | re.DOTALL)
    return function is not None and bool(_VECTOR_REGISTER.search(function[0]))


def marked(text: str, mark: str) -> str:
    return re.sub(r"\bctcc_(nest_)?|\.Lctcc", rf"\g<0>{mark}", text)


def embedded(assemblies: list[str], alias_prefix: str, mark: str = "") -> str:
    """As one top-level `asm`. A function whose name has the prefix becomes a weak alias of the library's.

    A mark goes into every name, for a link that puts several units' assembly into one file.
    """
    lines = [".pushsection .text"]
    for number, assembly in enumerate(assemblies):
        assembly = re.sub(r"(?<![\w.])\.L", f".Lctcc{number}_", assembly)
        # Each has helpers of its own, under the same names.
        assembly = re.sub(
            rf"\bctcc_(?!nest_|{alias_prefix.removeprefix('ctcc_')})", f"ctcc_{number}_", assembly
        )
        kept = (_COMMENT.sub("", line).strip() for line in assembly.splitlines() if not _DROPPED.match(line))
        lines += [line for line in kept if not re.match(rf"\.weak\s+{alias_prefix}", line)]
    # Unlike `.weak`, this leaves the user's own reference to the function strong.
    called = sorted(set(re.findall(rf"\b{alias_prefix}(\w+)", "\n".join(lines))))
    lines[1:1] = [f".weakref {alias_prefix}{name}, {name}" for name in called]
    lines = [marked(line, mark) for line in lines] if mark else lines
    quoted = (re.sub(r'["\\]', r"\\\g<0>", " ".join(line.split())) for line in (*lines, ".popsection"))
    return "__asm__(\n" + "\n".join(f'"{line}\\n"' for line in quoted) + ");\n"
