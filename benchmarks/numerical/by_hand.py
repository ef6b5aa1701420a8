"""The two builds that an expert would make by hand for this machine, keeping the results as they are."""

import shutil

from benchmarks.numerical.inputs import Use
from benchmarks.numerical.timing import Side
from benchmarks.numerical.trees import Compilers, Trees, plain

_NATIVE = "-O3 -march=native -ffp-contract=off -fno-math-errno"
_GCC_LTO = "-flto=auto"
_CLANG_LTO = "-flto -fuse-ld=lld -Qunused-arguments"
# Otherwise gfortran calls glibc's vector maths, which rounds differently.
_SCALAR_MATHS = "-nostdinc"
# Huge pages for the heap, and malloc keeping what is freed.
_MALLOC = {"hugetlb": 1, "trim_threshold": 1 << 30, "mmap_threshold": 32 << 20, "top_pad": 16 << 20}


def with_memory_settings(trees: Trees) -> Side:
    """Native clang and LTO. A Fortran program gets the same from gfortran."""
    family, lto = ("gcc", _GCC_LTO) if trees.program.is_fortran else ("clang", _CLANG_LTO)
    flags = f"{_NATIVE} {lto}"
    tree = trees.built("clang by hand", _adding(trees, "memory", family, flags), flags)
    tunables = ":".join(f"glibc.malloc.{name}={value}" for name, value in _MALLOC.items())
    return Side(tree, {"GLIBC_TUNABLES": tunables})


def with_profile(trees: Trees) -> Side:
    """Native gcc and LTO, with a profile of the tuning input."""
    label, source, counts = "gcc by hand", trees.source(), trees.folder / "counts"

    def build() -> None:
        shutil.rmtree(counts, ignore_errors=True)
        for stage in ("generate", "use"):
            tree = trees.fresh(label, source)
            # configure's probes all have one name, and so find each other's profiles.
            flags = f"{_NATIVE} {_GCC_LTO} -fprofile-{stage}={counts} -Wno-coverage-mismatch"
            trees.build(tree, _adding(trees, "profile", "gcc", flags))
            if stage == "generate":
                trees.shell(trees.program.workload(Use.TUNING), tree, {})

    trees.step(label, (_NATIVE, _GCC_LTO, trees.workload_basis(Use.TUNING)), type(None), build)
    return Side(trees.place(label))


def _adding(trees: Trees, purpose: str, family: str, flags: str) -> Compilers:
    """The flags come last, so that they win over the build file's."""
    real = plain(family)
    commands = {real.cc: flags, real.cxx: flags, real.fc: f"{flags} {_SCALAR_MATHS}"}
    cc, cxx, fc = (
        trees.script(f"{purpose}/{compiler}", f'exec {compiler} "$@" {added}')
        for compiler, added in commands.items()
    )
    return Compilers(cc, cxx, fc)
