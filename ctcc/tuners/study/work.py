"""How much work each Mont-Blanc kernel does, counted from its source."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ctcc.tuners.kernels import Kernel

FLOPS = "GFLOPS"


class _Count(NamedTuple):
    repeats: Callable[[dict[str, int]], int]  # from the constants in the source
    growth: int  # work grows as this power of the size
    operations: Callable[[int], float]  # in one repeat
    traffic: Callable[[int], float]  # reals that one repeat must read or write, however large the cache
    unit: str = FLOPS


def _power_of_two(n: int) -> int:
    return 1 << (n - 1).bit_length()


# A division or a square root counts as one operation.
_COUNTS = {
    # Each move takes two energies, of 5 operations and 11 for each other atom.
    "atomic_monte_carlo": _Count(
        lambda c: 1, 1, lambda n: n * 2000 * 2 * (5 + 11 * 31), lambda n: n * 2 * 3 * 32
    ),
    "convolution2d": _Count(lambda c: c["PASSES"], 2, lambda n: 50 * n**2, lambda n: 2 * n**2),
    "fft": _Count(
        lambda c: 2 * c["ROUND_TRIPS"],
        1,
        lambda n: 5 * _power_of_two(n) * math.log2(_power_of_two(n)),
        lambda n: 4 * _power_of_two(n),
    ),
    "histogram": _Count(
        lambda c: c["MOST_BINS"] - c["FEWEST_BINS"] + 1, 1, lambda n: n, lambda n: n, "Gsamples/s"
    ),
    "matmul": _Count(lambda c: 1, 3, lambda n: 2 * n**3, lambda n: 3 * n**2),
    "merge_sort": _Count(lambda c: c["ROUNDS"], 1, lambda n: n, lambda n: 2 * n, "Gkeys/s"),
    "nbody": _Count(lambda c: c["STEPS"], 2, lambda n: 18 * n**2, lambda n: 13 * n),
    "reduction": _Count(lambda c: c["PASSES"], 1, lambda n: n, lambda n: n),
    "stencil3d": _Count(lambda c: c["STEPS"], 3, lambda n: 8 * n**3, lambda n: 2 * n**3),
    "vector_operation": _Count(lambda c: c["PASSES"], 1, lambda n: n, lambda n: 3 * n),
}


@dataclass(frozen=True)
class KernelWork:
    size: int
    operations: float
    reals_moved: float
    unit: str


def work_of(kernel: Kernel, scale: float) -> KernelWork | None:
    """At about `scale` times the work of the default size. None for a kernel that has not been counted."""
    if (count := _COUNTS.get(kernel.name)) is None:
        return None
    source = kernel.path.read_text()
    constants = {name: int(value) for name, value in re.findall(r"\b([A-Z_]+) = (\d+)\b", source)}
    [usual] = re.findall(r"size_argument\(argc, argv, (\d+),", source)
    size = round(int(usual) * scale ** (1 / count.growth))
    repeats = count.repeats(constants)
    return KernelWork(size, repeats * count.operations(size), repeats * count.traffic(size), count.unit)
