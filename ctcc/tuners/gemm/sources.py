"""From a table to the translation units of the library."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ctcc.tuners.gemm.knobs import FLAGS, KERNEL_KNOBS, MOST_GPUS, PACKINGS, PARTITIONS
from ctcc.tuners.gemm.shapes import BYTES, LARGEST, Dtype
from ctcc.tuners.gemm.table import Row, Table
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


@dataclass(frozen=True)
class LibraryUnit:
    source: str  # a file in FOLDER, or the text of one
    flags: tuple[str, ...]

    @property
    def is_generated(self) -> bool:
        return "\n" in self.source


@cache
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
