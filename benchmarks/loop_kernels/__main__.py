"""Times plain compiles of the loop kernels: `python -m benchmarks.loop_kernels --released CTCC`.

A kernel's builds run in interleaved rounds on one thread, and each must print what the compiler alone gives
under the same flags. Figures are speeds, so more is better: the median over the rounds, with a 95% interval
from six rounds up. The control is a copy of this ctcc's build. Builds and times are kept, so the same command
resumes, and after a change to ctcc it times only the kernels whose code changed.

Exits with 1 if, for a compiler at a size, an output differs or a figure is under its target:
  always    C++ kernels gain 3x over -O2 (geometric mean)
  release   C kernels have 1.35 of the release's speed (geometric mean)
  polly     C kernels have 1.3 of the speed of clang's Polly with native flags (geometric mean), and each 0.9
  twins     C++ kernels have 0.9 of their C twins' gain (geometric mean)
  products  naive_product, large, gains 8x over -O2, and matrix_vector, small, 3x over -O3
  flags     each kernel keeps 0.9 of its speed under -O3, -g, -flto, precompiled headers,
            -fno-strict-aliasing, and -march=native with -ffp-contract=off or, for clang, without it
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.kernel_builds import Builder
from benchmarks.kernel_times import Times
from benchmarks.loop_kernels.catalogue import PRODUCTS, SIZES, sizes_of, twin_of
from benchmarks.loop_kernels.measuring import result_of
from benchmarks.loop_kernels.recipes import PARTS, POLLY_COMPILER, Recipe, recipes_for
from benchmarks.loop_kernels.report import report_c, report_cxx, report_flags, report_products
from benchmarks.real_programs.workspace import product_digest
from benchmarks.serial_kernels import Case, add_compilers_option, cases_for
from ctcc.errors import CtccError
from ctcc.locations import cache_folder
from ctcc.tuners.kernels import Kernel, all_kernels, find_kernel, loop_kernels


@dataclass(frozen=True)
class Trial:
    case: Case
    size: str
    recipes: dict[str, Recipe]
    in_means: bool  # False for a product that is there for its own target alone.

    def __str__(self) -> str:
        return f"{self.case}, {self.size}"


def _some_of(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        words = list(dict.fromkeys(filter(None, text.split(","))))
        if unknown := [word for word in words if word not in choices]:
            raise argparse.ArgumentTypeError(f"{unknown[0]} is not one of {', '.join(choices)}")
        return words

    return parse


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.loop_kernels",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("kernels", nargs="*", help="default: the loop kernels that are not set aside")
    parser.add_argument("--held-out", action="store_true", help="take those that are set aside instead")
    parser.add_argument("--dense", action="store_true", help="add the C kernels of dense/, at their one size")
    parser.add_argument("--released", type=Path, metavar="CTCC", help="the release's ctcc command")
    add_compilers_option(parser)
    for option, choices in (("--sizes", SIZES), ("--parts", PARTS)):
        parser.add_argument(
            option,
            type=_some_of(choices),
            default=",".join(choices),
            help="some of %(default)s (default: all)",
        )
    parser.add_argument("--rounds", type=int, default=8, help="default: %(default)s")
    parser.add_argument("--jobs", type=int, default=2, help="builds at once (default: %(default)s)")
    parser.add_argument("--work", type=Path, default=Path(f"{cache_folder()}-loop-kernels"))
    parser.add_argument("--fresh", action="store_true", help="time again what has been timed")
    options = parser.parse_args()
    if options.rounds < 2 or options.jobs < 1:
        parser.error("give at least 2 rounds and 1 job")
    if options.kernels and (options.held_out or options.dense):
        parser.error("name kernels, or choose them with --held-out and --dense, but not both")
    if "release" in options.parts and not (options.released and options.released.is_file()):
        parser.error(
            "--released must be the path of the release's ctcc command, unless --parts has no release"
        )
    if "polly" in options.parts and not shutil.which(POLLY_COMPILER):
        parser.error(f"Polly needs {POLLY_COMPILER} on PATH; install it, or leave polly out of --parts")
    try:
        options.trials = _trials(options)
    except CtccError as error:
        parser.error(str(error))
    if not options.trials:
        parser.error("none of these kernels has one of these sizes")
    return options


def _chosen(options: argparse.Namespace) -> list[Kernel]:
    if options.kernels:
        twins = {twin_of(name) for name in options.kernels if "twins" in options.parts}
        return [*map(find_kernel, options.kernels), *(each for each in loop_kernels() if each.name in twins)]
    dense = [
        each for each in all_kernels() if options.dense and (each.group, each.language) == ("dense", "c")
    ]
    return [each for each in loop_kernels() + dense if each.held_out == options.held_out]


def _trials(options: argparse.Namespace) -> list[Trial]:
    kernels = _chosen(options)
    trials = [
        Trial(case, size, recipes_for(case, size, options.parts), in_means=True)
        for size in options.sizes
        for case in cases_for(kernels, options.compilers)
        if size in sizes_of(case.kernel)
    ]
    if options.held_out and "products" in options.parts:
        trials += [
            Trial(case, size, recipes_for(case, size, ["products"]), in_means=False)
            for name, (size, _, _) in PRODUCTS.items()
            if size in options.sizes
            for case in cases_for([find_kernel(name)], options.compilers)
        ]
    return trials


def _build(options: argparse.Namespace) -> dict[Recipe, Path]:
    timed = [recipe for trial in options.trials for recipe in trial.recipes.values()]
    recipes = list(dict.fromkeys([*timed, *(recipe.reference for recipe in timed)]))
    kept = options.work.resolve() / "builds"
    current = kept / product_digest()
    current.mkdir(parents=True, exist_ok=True)
    print(f"Building {len(recipes)} programs.", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch, ThreadPoolExecutor(options.jobs) as pool:
        builder = Builder(kept, current, Path(scratch), options.released and options.released.absolute())
        programs = pool.map(lambda recipe: builder.build(recipe.case, recipe.side, recipe.flags), recipes)
        return dict(zip(recipes, programs, strict=True))


def _compare(trials: list[Trial], programs: dict[Recipe, Path], options: argparse.Namespace) -> list[str]:
    """The trials are of one compiler and one size."""
    missed: list[str] = []
    every: dict[str, Times] = {}
    counted: dict[str, dict[str, Times]] = {"c": {}, "c++": {}}
    for trial in trials:
        print(f"Timing {trial}.", file=sys.stderr)
        kernel = trial.case.kernel
        arguments = sizes_of(kernel)[trial.size]
        try:
            result = result_of(
                trial.recipes, programs, arguments, options.rounds, options.work, options.fresh
            )
        except CtccError as error:
            missed.append(f"{trial}: {error}")
            continue
        for name in result.wrong:
            fault = f"{trial}: the build {name} fails or gives other output"
            if trial.recipes[name].side == "now":
                missed.append(fault)
            else:
                print(f"{fault}, so it is left out.\n")
        every[kernel.name] = result.times
        if trial.in_means:
            counted[kernel.language][kernel.name] = result.times
    compiler = trials[0].case.c_compiler
    title = f"{compiler}, {trials[0].size}"
    return [
        *missed,
        *report_c(title, counted["c"]),
        *report_cxx(title, counted["c++"], counted["c"] if "twins" in options.parts else {}),
        *report_products(title, every),
        *report_flags(title, counted["c"] | counted["c++"], is_gcc="clang" not in compiler),
    ]


def main() -> None:
    options = _options()
    programs = _build(options)
    groups: dict[tuple[str, str], list[Trial]] = {}
    for trial in options.trials:
        groups.setdefault((trial.size, trial.case.c_compiler), []).append(trial)
    if missed := [line for trials in groups.values() for line in _compare(trials, programs, options)]:
        raise SystemExit("\n".join(["Missed:", *missed]))


if __name__ == "__main__":
    main()
