"""How good a build `ctcc --explore` finds, beside fixed flags and other tuners. Run it on a quiet machine.

Each finished search is kept in --work, so a second run resumes. Progress goes to standard error, and
Markdown to standard output. A method whose name ends in -short gets the smaller budget; ctcc-gcc is ctcc
with gcc alone.
"""

import argparse
import shutil
import sys
from pathlib import Path

from benchmarks.search.fixed import USUAL_BEST, best_on, fixed_folder, try_fixed_builds
from benchmarks.search.methods import FULL_BUDGETS, SEARCHES, Method, run_search
from benchmarks.search.null import report_null_searches
from benchmarks.search.replayed import report_replays
from benchmarks.search.retiming import retime
from benchmarks.search.tables import BEST_FIXED, BEST_OF_TEN, FIXED_FLAGS, Program, print_results
from benchmarks.search.workspace import BASELINE, WINNER, built_baseline
from ctcc.cli.output import INTERRUPTED_STATUS
from ctcc.errors import CtccError
from ctcc.locations import cache_folder
from ctcc.tuners.kernels import Kernel, all_kernels, find_kernel

METHODS = ("fixed", *SEARCHES)
# Run live, random search and TPE spend many minutes on builds that are slow to make.
_USUAL_METHODS = ("fixed", "ctcc", "ctcc-short", "ctcc-gcc", "opentuner")


def main() -> int:
    options = _parse_options()
    work: Path = options.work.resolve()
    kernels = list(dict.fromkeys(kernel for word in options.programs for kernel in _kernels(word)))
    needed = ["gcc", "g++", *(["clang-19", "clang++-19"] if kernels and "fixed" in options.methods else [])]
    if missing := [name for name in needed if not shutil.which(name)]:
        raise CtccError(f"This benchmark needs {' and '.join(missing)}. Install that first.")
    methods = [
        Method(name, options.trials[name.endswith("-short")]) for name in SEARCHES if name in options.methods
    ]
    work.mkdir(parents=True, exist_ok=True)
    _drop(options.redo, kernels, methods, work)
    if options.null:
        report_null_searches(options.null, work)
    programs = [_measure(kernel, methods, "fixed" in options.methods, work) for kernel in kernels]
    best_fixed = best_on(choosings) if (choosings := [p.choosing for p in programs if p.choosing]) else ""
    for program in programs:
        _score(program, _winners(program, methods, best_fixed, work), options.rounds, work)
    if programs:
        print_results(programs, methods)
    if options.replay:
        report_replays(kernels, work)
    return any(len(program.searches) < len(methods) for program in programs)


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.search", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    sets = "held-out-dense, held-out-irregular, held-out, training, or names of kernels"
    add("--programs", nargs="+", default=[], metavar="NAME", help=sets)
    add(
        "--methods",
        nargs="+",
        choices=METHODS,
        default=_USUAL_METHODS,
        metavar="NAME",
        help=", ".join(METHODS),
    )
    redo = "drop the saved results of these methods, or of null, as after changing ctcc"
    add("--redo", nargs="+", choices=(*METHODS, "null"), default=[], metavar="NAME", help=redo)
    add("--trials", nargs=2, type=_count, default=FULL_BUDGETS, metavar=("N", "SHORT"), help="default: 50 10")
    add("--rounds", type=_count, default=15, help="runs that score each winner (default: %(default)s)")
    add("--replay", action="store_true", help="also replay random search and TPE on what ctcc measured")
    add("--null", type=_count, metavar="N", help="run N searches over knobs that change nothing")
    add("--work", type=Path, default=f"{cache_folder()}-search", help="default: %(default)s")
    options = parser.parse_args()
    if not options.programs and not options.null:
        parser.error("give --programs, --null or both")
    return options


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _kernels(word: str) -> list[Kernel]:
    members = [
        kernel
        for kernel in all_kernels()
        if word in (("held-out", f"held-out-{kernel.group}") if kernel.held_out else ("training",))
    ]
    return members or [find_kernel(word)]


def _drop(names: list[str], kernels: list[Kernel], methods: list[Method], work: Path) -> None:
    if "null" in names:
        (work / "null.json").unlink(missing_ok=True)
    for kernel in kernels:
        folders = {"fixed": fixed_folder(kernel, work)} | {m.name: m.folder(kernel, work) for m in methods}
        for name in folders.keys() & names:
            shutil.rmtree(folders[name], ignore_errors=True)


def _measure(kernel: Kernel, methods: list[Method], with_fixed: bool, work: Path) -> Program:
    program = Program(kernel, choosing=try_fixed_builds(kernel, work) if with_fixed else None)
    for method in methods:
        try:
            found = program.searches[method.name] = run_search(method, kernel, work)
            progress = f"{kernel.name}, {method.label}: claims {found.claimed:.2f}× after {found.wall:.0f} s"
        except CtccError as error:
            progress = str(error)
        print(progress, file=sys.stderr)
    return program


def _winners(program: Program, methods: list[Method], best_fixed: str, work: Path) -> dict[str, Path]:
    kernel, baseline = program.kernel, built_baseline(program.kernel, work)
    winners = {
        each.name: each.folder(kernel, work) / WINNER for each in methods if each.name in program.searches
    }
    if choosing := program.choosing:
        roles = {BEST_OF_TEN: best_on([choosing]), FIXED_FLAGS: USUAL_BEST, BEST_FIXED: best_fixed}
        for role, name in roles.items():
            winners[role] = fixed_folder(kernel, work) / name if name in choosing.speedups else baseline
    return winners | {BASELINE: baseline}


def _score(program: Program, winners: dict[str, Path], rounds: int, work: Path) -> None:
    saved_at = work / program.kernel.name / "retimed.json"
    retiming = retime(winners[BASELINE], list(winners.values()), rounds, saved_at)
    program.scores = {name: retiming.of(winner) for name, winner in winners.items()}
    program.control = retiming.control


if __name__ == "__main__":
    try:
        sys.exit(main())
    except CtccError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        print("Interrupted. To resume, run it again, without any --redo.", file=sys.stderr)
        sys.exit(INTERRUPTED_STATUS)
