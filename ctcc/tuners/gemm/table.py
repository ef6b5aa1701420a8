"""The best settings of each level and size on one kind of machine, and the file that keeps them."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from ctcc.errors import CtccError
from ctcc.locations import data_folder, write_state
from ctcc.machine.hardware import Hardware
from ctcc.searching.versioned import read_versioned
from ctcc.tuners.gemm.analytical import InstructionSet, best_for
from ctcc.tuners.gemm.knobs import Level, all_values, fixed_start, node_start, start_for
from ctcc.tuners.gemm.shapes import BYTES, LARGEST, Dtype, Shape, square
from ctcc.tuning.space import Settings

VERSION = 1
_REMEDY = "Delete it, and run `ctcc gemm install`."

_Positive = Annotated[float, Meta(gt=0, le=1e9)]


class Row(Struct, frozen=True, kw_only=True):
    level: Level
    dtype: Dtype
    shape: Shape
    ranks: Annotated[int, Meta(ge=1, le=1 << 24)] = 1
    settings: Settings
    gflops: _Positive = 1.0  # in its fastest run
    speedup: _Positive = 1.0  # over where its search started, on fresh runs
    interval: tuple[float, float] = (1.0, 1.0)
    trials: int = 0
    basis: str = ""  # a digest of what it was measured on top of; empty if it was not measured

    @property
    def place(self) -> tuple[Level, Dtype, Shape, int]:
        return self.level, self.dtype, self.shape, self.ranks


class Table(Struct, kw_only=True):
    version: int = VERSION
    machine: dict[str, Any]  # as `ctcc hardware --json` gives it
    round: int = 0  # how often everything has been measured anew
    rows: list[Row] = field(default_factory=list)

    @property
    def hardware(self) -> Hardware:
        return Hardware.from_own_json(self.machine)

    @property
    def isa(self) -> InstructionSet:
        return best_for(self.hardware)

    def rows_of(self, level: Level, dtype: Dtype) -> list[Row]:
        return [row for row in self.rows if (row.level, row.dtype) == (level, dtype)]

    def row(self, level: Level, dtype: Dtype, shape: Shape, ranks: int = 1) -> Row | None:
        return next((row for row in self.rows if row.place == (level, dtype, shape, ranks)), None)

    def put(self, row: Row) -> None:
        self.rows = [*(other for other in self.rows if other.place != row.place), row]

    def add_fixed(self, shapes: Iterable[Shape]) -> None:
        """Kernels for these shapes, from the model where none has been installed."""
        for shape, dtype in product(shapes, BYTES):
            if not self.row("fixed", dtype, shape):
                self.put(
                    Row(level="fixed", dtype=dtype, shape=shape, settings=fixed_start(self.isa, dtype, shape))
                )

    def plans(self, dtype: Dtype) -> list[Row]:
        """For each size, the settings of all three levels of a node and the speed of the highest.

        The model stands in for what has not been installed.
        """
        hardware = self.hardware
        modelled = [
            Row(level="core", dtype=dtype, shape=shape, settings=start_for(hardware, dtype, shape))
            for shape in (square(80), square(320))
        ]
        plans = []
        for core in self.rows_of("core", dtype) or modelled:
            above = (self.row(level, dtype, core.shape) for level in ("node", "gpu"))
            settings, gflops = core.settings | node_start(hardware.cores), core.gflops
            for row in filter(None, above):
                settings, gflops = settings | row.settings, row.gflops
            plans.append(msgspec.structs.replace(core, settings=settings, gflops=gflops))
        return plans


def table_path(hardware: Hardware) -> Path:
    return Path(data_folder(), "gemm", f"{hardware.key()}.json")


def load_table(hardware: Hardware) -> Table:
    """Empty if nothing has been installed for this kind of machine."""
    path, table = table_path(hardware), Table(machine=hardware.to_json())
    saved = read_versioned(path, Table, VERSION, _REMEDY) or table
    try:
        for row in saved.rows:
            _check(row, table.isa)
    except ValueError as error:
        raise CtccError(f"Cannot read {path}: {error}. {_REMEDY}") from error
    return msgspec.structs.replace(saved, machine=table.machine)


def save_table(table: Table) -> None:
    path = table_path(table.hardware)
    write_state(path, msgspec.json.format(msgspec.json.encode(table), indent=1))


def _check(row: Row, isa: InstructionSet) -> None:
    """Settings end up in C source and in a compiler's command."""
    known = all_values(row.level, isa, row.dtype)
    if not 1 <= min(row.shape) <= max(row.shape) <= LARGEST:
        raise ValueError(f"the size {row.shape} is out of range")
    if row.settings.keys() != known.keys():
        raise ValueError(f"a {row.level} row needs exactly these settings: {', '.join(known)}")
    for name, value in row.settings.items():
        if value not in known[name]:
            raise ValueError(f"{name} cannot be {value[:40]!r}")
