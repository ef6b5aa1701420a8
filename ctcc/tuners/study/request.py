"""Which programs a study takes in, how much work each does by its source, and how they are measured."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ctcc.errors import CtccError
from ctcc.searching.openmp.host import this_host
from ctcc.tuners.kernel_runs import Case, cuda_obstacle, require_cuda
from ctcc.tuners.kernels import VARIANTS, Kernel, Precision, Variant

FLOPS = "GFLOPS"


@dataclass(frozen=True)
class Method:
    threads: tuple[int, ...]  # rising
    rounds: int
    trials: int  # 0 for no search
    scale: float


def thread_counts(asked: list[int], most: int) -> tuple[int, ...]:
    """By default the powers of two, and all the CPUs."""
    if any(not 1 <= count <= most for count in asked):
        raise CtccError(f"--threads must be from 1 to {most}, the number of CPUs that ctcc may use here.")
    return tuple(sorted(set(asked) or {most, *(2**power for power in range(most.bit_length()))}))


def method_for(threads: list[int], rounds: int, trials: int, scale: float) -> Method:
    if not 1 <= scale <= 1e6:
        raise CtccError("--scale multiplies each kernel's work. Give a number from 1 to 1e6, such as 50.")
    return Method(thread_counts(threads, this_host().most_threads), rounds, trials, scale)


def choose_cases(
    kernels: list[Kernel], variants: list[Variant], precisions: list[Precision], scale: float
) -> tuple[list[Case], list[str]]:
    """The cases, and notes on what is left out. A variant that was asked for by name is never left out."""
    notes = []
    for kernel in kernels:
        for variant in variants:
            kernel.require(variant)
    if "cuda" in variants:
        require_cuda()
    wanted = set(variants or VARIANTS)
    if (
        not variants
        and any("cuda" in kernel.variants for kernel in kernels)
        and (obstacle := cuda_obstacle())
    ):
        wanted.remove("cuda")
        notes.append(f"The CUDA variants are left out: {obstacle}.")
    works = {kernel: work_of(kernel, scale) for kernel in kernels}
    if scale != 1 and (uncounted := [kernel.name for kernel, work in works.items() if not work]):
        raise CtccError(f"--scale applies only to the Mont-Blanc kernels. Drop it, or drop {uncounted[0]}.")
    cases = [
        Case(kernel, precision, variant, work.size if work else None)
        for kernel, work in works.items()
        for precision in dict.fromkeys(precisions)
        for variant in kernel.variants
        if variant in wanted
    ]
    return cases, notes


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
