"""Compiling and linking. Every object and program is cached, under a digest of what went into it."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ctcc import cache
from ctcc.driver.command import resolve
from ctcc.errors import CtccError
from ctcc.locations import cache_folder, make_folder
from ctcc.toolchains.compiler import Compiler, identify, without_dependency_variables
from ctcc.tuners.gemm.shapes import BYTES, Dtype
from ctcc.tuners.gemm.sources import FOLDER, LibrarySources, LibraryUnit, all_text, uses_gpus
from ctcc.tuners.gemm.table import Table
from ctcc.tuning.processes import Launch, Processes

LIBRARY = "libctcc_gemm.so"
_SECONDS = 300
_COMMON = ("-fPIC", "-fvisibility=hidden", "-fno-stack-protector", f"-I{FOLDER}")
_NVCC = ("nvcc", "-forward-unknown-to-host-compiler", "-cudart=shared")


class BuildError(CtccError):
    pass


def chosen_compiler() -> Compiler:
    path = resolve("ctcc", []).compiler
    if not (compiler := identify([path])) or compiler.dialect.compiles_cuda:
        raise CtccError(f"{path} is neither gcc nor clang. Name one of them in CTCC_CC.")
    return compiler


class Builder:
    def __init__(self, processes: Processes, compiler: Compiler | None = None) -> None:
        self._processes, self.compiler = processes, compiler or chosen_compiler()
        self._folder = Path(cache_folder(), "gemm")
        self.has_threads = self.compiler.accepts(["-fopenmp", "-include", "omp.h"], linking=True)
        self._threads = ("-pthread", "-fopenmp" if self.has_threads else "-fopenmp-simd")

    def timer(self, table: Table, dtype: Dtype) -> Path:
        sources = self._sources(table)
        objects = self._compile([*sources.routines(dtype), sources.runtime(), sources.timer(dtype)])
        return self._link(table, [*objects, "-ldl"], "timer")

    def library(self, table: Table) -> Path:
        sources = self._sources(table)
        objects = self._compile(
            [*(unit for dtype in BYTES for unit in sources.routines(dtype)), sources.runtime()]
        )
        # Threads that have used it run its code as they end, so it must never be unloaded.
        return self._link(table, [*objects, "-shared", f"-Wl,-soname,{LIBRARY}", "-Wl,-z,nodelete"], LIBRARY)

    def summa_timer(self, table: Table, dtype: Dtype, mpicc: str) -> Path:
        """Built against the library as a user's program is."""
        library = self.library(table)
        words = ["-O2", f"-DREAL_BYTES={BYTES[dtype]}", f"{FOLDER}/summa_timer.c", str(library), "-lm"]
        return self._make([mpicc, *words, "-Xlinker", "-rpath", "-Xlinker", str(library.parent)], "summa")

    def _sources(self, table: Table) -> LibrarySources:
        hardware = table.hardware
        if self.compiler.architecture not in (None, hardware.architecture):
            raise CtccError(
                f"{self.compiler.command[0]} compiles for {self.compiler.architecture}, but the CPU is "
                f"{hardware.architecture}. Change CTCC_CC, or for `emit` name the CPU in CTCC_TARGET."
            )
        known = (name for name in hardware.tune_names if self.compiler.accepts([f"-mtune={name}"]))
        return LibrarySources(table, next(known, "generic"))

    def _compile(self, units: Sequence[LibraryUnit]) -> list[str]:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            return list(map(str, pool.map(self._object, units)))

    def _object(self, unit: LibraryUnit) -> Path:
        compiler = self._nvcc() if unit.source == "gpu.c" else self.compiler.command
        words = [*compiler, "-c", *_COMMON, *self._threads, *unit.flags]
        if unit.is_generated:
            return self._make([*words, "-x", "c", "-"], "unit.o", text=unit.source)
        return self._make([*words, str(FOLDER / unit.source)], "unit.o")

    def _link(self, table: Table, words: list[str], name: str) -> Path:
        linker = [*self._nvcc(), "-lcublas"] if uses_gpus(table) else self.compiler.command
        # Stripped, two builds are the same file wherever their code is the same.
        return self._make([*linker, *words, *self._threads, "-lm", "-Wl,-s,--build-id=none"], name)

    def _nvcc(self) -> list[str]:
        return [*_NVCC, "-ccbin", self.compiler.command[0]]

    def _make(self, command: list[str], name: str, text: str = "") -> Path:
        program = shutil.which(command[0]) or command[0]
        product = self._folder / cache.digest(command, cache.stamp(program), text, all_text()) / name
        if product.exists():
            return product
        make_folder(str(product.parent), even_the_home=True)
        with tempfile.TemporaryDirectory(dir=product.parent) as scratch:
            Path(scratch, "input").write_text(text)
            argv = (*command, "-o", f"{scratch}/{name}")
            launch = Launch(argv, env=without_dependency_variables(), stdin=f"{scratch}/input")
            finished = self._processes.run(launch, _SECONDS)
            if not finished.succeeded:
                raise BuildError(
                    f"{command[0]} {finished.ending} on the GEMM library. See that it is installed and "
                    f"works, or name another C compiler in CTCC_CC.\n{finished.error_tail()}"
                )
            os.replace(f"{scratch}/{name}", product)
        return product
