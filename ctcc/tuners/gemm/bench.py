"""The emitted library against the fastest OpenBLAS here.

One program loads either library and times it. Every run is a process of its own, so that neither library's
idle threads spin while the other works.
"""

import re
from functools import cached_property
from statistics import median
from typing import Any

from ctcc.errors import CtccError
from ctcc.tuners.gemm.builder import Builder
from ctcc.tuners.gemm.openblas import Blas, installed_openblas
from ctcc.tuners.gemm.shapes import Dtype, Shape, square
from ctcc.tuners.gemm.subject import RULES, size_arguments
from ctcc.tuners.gemm.table import Table
from ctcc.tuning.measure import compare_launches
from ctcc.tuning.processes import Finished, Launch, Processes

# OpenBLAS has other kernels for small products, so the fastest is chosen for each shape up to this one.
_LARGE = square(512)
_CHOOSING_ROUNDS = 5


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
