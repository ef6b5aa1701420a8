"""From a table to the library's units, compiled and linked. Each is cached under a digest of its inputs."""

import functools
import os
import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ctcc import cache
from ctcc.driver.command import resolve
from ctcc.errors import CtccError
from ctcc.locations import cache_folder, make_folder
from ctcc.toolchains.compiler import Compiler, identify, without_dependency_variables
from ctcc.tuners.gemm.knobs import FLAGS, KERNEL_KNOBS, MOST_GPUS, PACKINGS, PARTITIONS
from ctcc.tuners.gemm.shapes import BYTES, LARGEST, Dtype
from ctcc.tuners.gemm.table import Row, Table
from ctcc.tuning.processes import Launch, Processes
from ctcc.tuning.space import Settings

FOLDER = Path(__file__).with_name("c")
# Where they have not been installed.
_LU_BLOCK = 192
_STRASSEN_CUTOFF = LARGEST // 8

_RUN_TIME = ("packing", "mc", "kc", "nc", "threads", "partition", "pieces", "gpu")
_BY_POSITION = {"packing": PACKINGS, "partition": PARTITIONS}
_templates = Environment(
    loader=FileSystemLoader(FOLDER), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
)

LIBRARY = "libctcc_gemm.so"
_SECONDS = 300
_COMMON = ("-fPIC", "-fvisibility=hidden", "-fno-stack-protector", f"-I{FOLDER}")
_NVCC = ("nvcc", "-forward-unknown-to-host-compiler", "-cudart=shared")


@dataclass(frozen=True)
class LibraryUnit:
    source: str  # a file in FOLDER, or the text of one
    flags: tuple[str, ...]

    @property
    def is_generated(self) -> bool:
        return "\n" in self.source


@functools.cache
def all_text() -> list[bytes]:
    return [path.read_bytes() for path in sorted(FOLDER.iterdir()) if path.suffix in (".c", ".h")]


def render(template: str, **values: object) -> str:
    return _templates.get_template(template).render(values)


def as_number(name: str, value: str) -> str:
    return str(_BY_POSITION[name].index(value)) if name in _BY_POSITION else value


def uses_gpus(table: Table) -> bool:
    return any(row.level == "gpu" and row.settings["gpu"] != "0" for row in table.rows)


class LibrarySources:
    """`tune` is what -mtune is given."""

    def __init__(self, table: Table, tune: str) -> None:
        self._table, self._tune, self._isa = table, tune, table.isa

    def runtime(self) -> LibraryUnit:
        """Without the instruction set's flags, since it checks that the CPU has it."""
        return LibraryUnit("runtime.c", ("-O2", f"-DISA_{self._isa.name}"))

    def timer(self, dtype: Dtype) -> LibraryUnit:
        return LibraryUnit("timer.c", ("-O3", *self._vector_flags(dtype), *self._gpu_flags()))

    def routines(self, dtype: Dtype) -> list[LibraryUnit]:
        """The slowest to compile comes first."""
        table, typed, vectors = self._table, f"-DREAL_BYTES={BYTES[dtype]}", self._vector_flags(dtype)
        kernels = dict(self._kernel(plan) for plan in table.plans(dtype))
        fixed = dict(self._fixed(row) for row in table.rows_of("fixed", dtype))
        return [
            LibraryUnit("direct.c", ("-O2", *vectors)),
            *kernels.values(),
            *fixed.values(),
            LibraryUnit("lu.c", ("-O3", "-ffp-contract=fast", *vectors)),
            LibraryUnit("strassen.c", ("-O2", *vectors)),
            LibraryUnit("blocked.c", ("-O2", typed)),
            # Vector stores of the arguments would hold up the scalar loads of a tiny product.
            LibraryUnit("gemm.c", ("-O2", "-fno-tree-vectorize", typed, *self._gpu_flags())),
            *([LibraryUnit("gpu.c", ("-O2", typed))] if uses_gpus(table) else []),
            LibraryUnit(self._table_text(dtype, list(kernels), list(fixed)), (typed,)),
        ]

    def _gpu_flags(self) -> tuple[str, ...]:
        return ("-DWITH_GPUS",) if uses_gpus(self._table) else ()

    def _vector_flags(self, dtype: Dtype, width: int = 0) -> tuple[str, ...]:
        isa = self._isa
        defined = _defined(
            REAL_BYTES=BYTES[dtype], VECTOR_BYTES=width or isa.widths[-1], REGISTERS=isa.registers
        )
        return (*isa.flags, f"-DISA_{isa.name}", *defined)

    def _kernel(self, plan: Row) -> tuple[str, LibraryUnit]:
        tile, prefetch, unroll, flags = (plan.settings[name] for name in KERNEL_KNOBS)
        symbol = f"ctcc_{plan.dtype}_{tile}_{unroll}_{prefetch}_{flags.replace('-', '_')}"
        mr, nr = tile.split("x")
        defined = _defined(SYMBOL=symbol, MR=mr, NR=nr, UNROLL=unroll, PREFETCH=prefetch)
        chosen = (flag.format(self._tune) for flag in FLAGS[flags])
        return symbol, LibraryUnit("kernel.c", (*chosen, *self._vector_flags(plan.dtype), *defined))

    def _fixed(self, row: Row) -> tuple[str, LibraryUnit]:
        (m, n, k), settings, symbol = row.shape, row.settings, f"ctcc_{row.dtype}_fixed_{row.shape}"
        width = int(settings["vector_bytes"])
        mr = int(settings["vectors"]) * width // BYTES[row.dtype]
        defined = _defined(
            SYMBOL=symbol, M=m, N=n, K=k, MR=mr, NR=settings["columns"], UNROLL=settings["unroll"]
        )
        return symbol, LibraryUnit("fixed.c", ("-O2", *self._vector_flags(row.dtype, width), *defined))

    def _table_text(self, dtype: Dtype, kernels: list[str], fixed: list[str]) -> str:
        table = self._table
        one_core = {row.shape: row.gflops for row in table.rows_of("core", dtype)}
        plans = [
            (
                plan.shape,
                self._kernel(plan)[0],
                _run_time_numbers(plan.settings),
                [plan.settings.get(f"weight{index}", "0") for index in range(MOST_GPUS)],
                (one_core.get(plan.shape, plan.gflops), plan.gflops),
            )
            for plan in table.plans(dtype)
        ]
        lu = [(row.shape.n, row.settings["block"]) for row in table.rows_of("lu", dtype)]
        strassen = max(table.rows_of("strassen", dtype), key=lambda row: row.shape, default=None)
        return render(
            "table.c.jinja",
            kernels=kernels,
            plans=plans,
            fixed=list(zip((row.shape for row in table.rows_of("fixed", dtype)), fixed, strict=True)),
            lu=lu or [(1, _LU_BLOCK)],
            summa=table.rows_of("summa", dtype),
            cutoff=strassen.settings["cutoff"] if strassen else _STRASSEN_CUTOFF,
        )


def _run_time_numbers(settings: Settings) -> dict[str, str]:
    return {name: as_number(name, settings[name]) for name in _RUN_TIME if name in settings}


def _defined(**macros: object) -> list[str]:
    return [f"-D{name}={value}" for name, value in macros.items()]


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
