"""Which programs a study takes in, and how it measures them."""

from dataclasses import dataclass

from ctcc.errors import CtccError
from ctcc.searching.openmp.host import this_host
from ctcc.tuners.kernel_runs import Case, cuda_obstacle, require_cuda
from ctcc.tuners.kernels import VARIANTS, Kernel, Precision, Variant
from ctcc.tuners.study.work import work_of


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
