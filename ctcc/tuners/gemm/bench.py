"""The emitted library against the fastest OpenBLAS here.

One program loads either library and times it. Every run is a process of its own, so that neither library's
idle threads spin while the other works.
"""

import ctypes.util
import os
import re
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

from ctcc.errors import CtccError
from ctcc.machine.hardware import Hardware
from ctcc.tuners.gemm.builder import Builder
from ctcc.tuners.gemm.shapes import Dtype, Shape, square
from ctcc.tuners.gemm.step import RULES, size_arguments
from ctcc.tuners.gemm.table import Table
from ctcc.tuning.measure import compare_launches
from ctcc.tuning.processes import Finished, Launch, Processes

# Values of OPENBLAS_CORETYPE, and the vector extension that each needs.
_KERNELS = {"Haswell": "avx2", "Zen": "avx2", "SkylakeX": "avx512vl", "Cooperlake": "avx512_bf16"}
# OpenBLAS has other kernels for small products, so the fastest is chosen for each shape up to this one.
_LARGE = square(512)
_CHOOSING_ROUNDS = 5


@dataclass(frozen=True)
class Blas:
    """A shared library with CBLAS's GEMM, under names that its packager may have changed."""

    path: str
    prefix: str = ""
    suffix: str = ""  # 64_ where its integers are that wide
    kernel: str = ""  # empty for its own choice

    def arguments(self, dtype: Dtype) -> list[str]:
        symbol = f"{self.prefix}cblas_{'d' if dtype == 'double' else 's'}gemm{self.suffix}"
        return [f"library={self.path}", f"symbol={symbol}", f"integer_bytes={8 if self.suffix else 4}"]

    def describing_arguments(self) -> list[str]:
        return [f"{name}={self.prefix}openblas_get_{name}{self.suffix}" for name in ("config", "corename")]

    def environment(self, threads: int) -> dict[str, str]:
        """Without the user's own settings of OpenBLAS, which could hold it to a slow kernel."""
        kept = {
            name: value for name, value in os.environ.items() if not name.startswith(("OPENBLAS_", "GOTO"))
        }
        chosen = {"OPENBLAS_CORETYPE": self.kernel} if self.kernel else {}
        return kept | chosen | {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": str(threads)}


def installed_openblas(hardware: Hardware) -> list[Blas]:
    """The system's and numpy's, each with every kernel that the CPU can run. Some may turn out not to load.

    An OpenBLAS older than the CPU falls back to a slow kernel, and beating that would prove nothing.
    """
    system = ctypes.util.find_library("openblas")
    builds = [Blas(system)] if system else []
    if (numpy := find_spec("numpy")) and numpy.origin:
        for path in sorted(Path(numpy.origin).parent.with_name("numpy.libs").glob("lib*openblas*.so*")):
            builds.append(Blas(str(path), "scipy_" * ("scipy" in path.name), "64_" * ("64_" in path.name)))
    usable = [name for name, needs in _KERNELS.items() if needs in hardware.vector_extensions]
    return [replace(build, kernel=kernel) for build in builds for kernel in ("", *usable)]


class Bench:
    def __init__(self, table: Table, builder: Builder, processes: Processes) -> None:
        self._table, self._processes, self._builder = table, processes, builder
        self._ours = Blas(str(self._builder.library(table)))
        self._fastest: dict[tuple[Shape, Dtype, int], Blas] = {}

    def compare(self, shape: Shape, dtype: Dtype, threads: int, rounds: int) -> dict[str, Any]:
        reference = self._reference(min(shape, _LARGE, key=lambda each: each.volume), dtype, threads)
        theirs, ours = (self._launch(blas, shape, dtype, threads) for blas in (reference, self._ours))
        checked = self._processes.run(ours, RULES.time_limit)
        if not checked.succeeded:
            raise CtccError(f"The {dtype} product of size {shape} {checked.ending}: {checked.error_tail(3)}.")
        _, control, gain = compare_launches([theirs, theirs, ours], rounds, RULES)
        return {
            **shape._asdict(),
            "shape": str(shape),
            "dtype": dtype,
            "threads": threads,
            "gflops": shape.gflops(median(costs[0] for costs in gain.timings.costs)),
            "reference_gflops": shape.gflops(median(costs[0] for costs in gain.timings.reference_costs)),
            "reference": self._names[reference],
            "speedup": gain.speedup,
            "interval": list(gain.interval),
            "control": control.speedup,
            "error": float(re.findall(rb"error (\S+)", checked.stdout)[0]),
            "fixed": self._table.row("fixed", dtype, shape) is not None,
        }

    @cached_property
    def _names(self) -> dict[Blas, str]:
        """Each different OpenBLAS that works, as it describes itself."""
        found: dict[str, Blas] = {}
        for blas in installed_openblas(self._table.hardware):
            launch = self._launch(blas, square(1), "double", 1, *blas.describing_arguments())
            if name := _name_in(self._processes.run(launch, 60)):
                found.setdefault(name, blas)
        if not found:
            raise CtccError("There is no OpenBLAS to compare with. Install it: on Debian, libopenblas0.")
        return {blas: name for name, blas in found.items()}

    def _reference(self, shape: Shape, dtype: Dtype, threads: int) -> Blas:
        if (kind := (shape, dtype, threads)) not in self._fastest:
            launches = [self._launch(blas, *kind) for blas in self._names]
            best = [min(each.timings.costs) for each in compare_launches(launches, _CHOOSING_ROUNDS, RULES)]
            self._fastest[kind] = list(self._names)[best.index(min(best))]
        return self._fastest[kind]

    def _launch(self, blas: Blas, shape: Shape, dtype: Dtype, threads: int, *more: str) -> Launch:
        timer = self._builder.timer(Table(machine=self._table.machine), dtype)
        argv = (str(timer), *size_arguments(shape), *blas.arguments(dtype), *more)
        return Launch(argv, env=blas.environment(threads))


def _name_in(finished: Finished) -> str | None:
    found = re.search(
        r"config (OpenBLAS [\d.]*\d).*\ncorename (\w+)", finished.stderr.decode(errors="replace")
    )
    return f"{found[1]} ({found[2]})" if found and finished.succeeded else None
