"""This machine's peak arithmetic and bandwidth, measured for the roofline."""

import tempfile
from pathlib import Path

from ctcc.driver.command import resolve
from ctcc.driver.target import this_machine
from ctcc.errors import CtccError
from ctcc.searching.openmp.host import this_host
from ctcc.searching.openmp.starting import started_with
from ctcc.tuners.kernel_runs import PINNED
from ctcc.tuners.kernels import Precision
from ctcc.tuners.study.results import Ceilings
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
        command = resolve("ctcc", [*flags, str(Path(__file__).with_suffix(".c")), "-o", program])
        run = started_with(PINNED | {"omp_threads": str(threads)}, Launch((program,)), this_host())
        for launch in (Launch((command.program, *command.prefix[1:], *command.arguments)), run):
            if not (done := processes.run(launch, _SECONDS)).succeeded:
                raise CtccError(
                    f"Cannot measure the roofline: {Path(launch.argv[0]).name} {done.ending}. "
                    f"It needs a C compiler with OpenMP; or give --no-roofline.\n{done.error_tail()}"
                )
    return Ceilings(precision, threads, *map(float, done.stdout.split()))
