"""This machine's peak arithmetic and bandwidth, and where each kernel stands under those ceilings."""

import tempfile
from pathlib import Path
from typing import Any

from ctcc.driver.command import resolve
from ctcc.driver.target import this_machine
from ctcc.errors import CtccError
from ctcc.searching.openmp.host import started_with, this_host
from ctcc.tuners.kernel_runs import PINNED
from ctcc.tuners.kernels import Precision
from ctcc.tuners.study.results import Ceilings, StudyRow
from ctcc.tuning.processes import Launch, Processes

_SECONDS = 120
_CACHED_BYTES = 12 << 10  # fits any first-level cache, even one that two threads share
_MEMORY_BYTES = (256 << 20, 2 << 30)


def measure_ceilings(precision: Precision, threads: int) -> Ceilings:
    """The best of several tries, with fused multiply-add at the widest fixed vector length."""
    machine = this_machine()
    # Every thread may bring a last-level cache of its own.
    caches = threads * max((cache.size_bytes for cache in machine.caches), default=0)
    sizes = {
        "REAL": precision,
        "VECTOR_BYTES": max(16, machine.vector_bits // 8) if machine.x86_level else 16,
        "CACHED_BYTES": _CACHED_BYTES,
        "MEMORY_BYTES": min(max(4 * caches, _MEMORY_BYTES[0]), _MEMORY_BYTES[1]),
    }
    flags = ["-O3", "-fopenmp", "-ffp-contract=fast", *(f"-D{name}={value}" for name, value in sizes.items())]
    flags += ["-march=native", f"-mprefer-vector-width={machine.vector_bits}"] if machine.x86_level else []
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch, Processes() as processes:
        program = f"{scratch}/ceilings"
        command = resolve("ctcc", [*flags, str(Path(__file__).with_name("ceilings.c")), "-o", program])
        run = started_with(PINNED | {"omp_threads": str(threads)}, Launch((program,)), this_host())
        for launch in (Launch((command.program, *command.prefix[1:], *command.arguments)), run):
            if not (done := processes.run(launch, _SECONDS)).succeeded:
                raise CtccError(
                    f"Cannot measure the roofline: {Path(launch.argv[0]).name} {done.ending}. "
                    f"It needs a C compiler with OpenMP; or give --no-roofline.\n{done.error_tail()}"
                )
    return Ceilings(precision, threads, *map(float, done.stdout.split()))


def roofline(ceilings: Ceilings, rows: list[StudyRow]) -> dict[str, Any]:
    """For each kernel with floating-point work, its fastest CPU run at -O2 and its fastest of any build."""
    runs: dict[str, list[tuple[float, str, StudyRow]]] = {}
    for row in rows:
        if row.precision == ceilings.precision and row.intensity and row.threads:
            for build, timing in (("-O2", row.o2), ("predicted", row.predicted), ("explored", row.explored)):
                if timing and timing.rate:
                    runs.setdefault(row.kernel, []).append((timing.rate, build, row))
    points = []
    for kernel, found in runs.items():
        rate, build, row = max(found, key=lambda run: run[0])
        points.append(
            {
                "kernel": kernel,
                "intensity": row.intensity,
                "o2_gflops": max(run[0] for run in found if run[1] == "-O2"),
                "gflops": rate,
                "variant": row.variant,
                "threads": row.threads,
                "build": build,
                "memory_roof": min(ceilings.gflops, ceilings.memory_gbps * (row.intensity or 0)),
                "cache_roof": min(ceilings.gflops, ceilings.cache_gbps * (row.intensity or 0)),
            }
        )
    return {name: getattr(ceilings, name) for name in ceilings.__struct_fields__} | {"kernels": points}
