"""Times plain compiles against a release's: `python -m benchmarks.against_release --released CTCC`.

Each kernel is built by the compiler alone, by the released ctcc and by this one, and the builds run in
interleaved rounds with identical output. The control is a copy of this ctcc's build. Figures are speeds, so
more is better. Exits with 1 if the dense kernels' geometric mean is under 0.97 of the release's, or if an
irregular kernel's whole 95% interval is under 0.97 of the compiler's.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.kernel_builds import Builder
from benchmarks.kernel_times import Times, gains_of, mean_speed, measure, median_speed
from benchmarks.real_programs.workspace import print_table
from benchmarks.serial_kernels import Case, add_compilers_option, cases_for
from ctcc.errors import CtccError
from ctcc.locations import cache_folder
from ctcc.tuners.kernels import all_kernels, find_kernel
from ctcc.tuning.pairing import FEWEST_FOR_95

LIMIT = 0.97
NEHALEM = ("qemu-x86_64", "-cpu", "Nehalem")
# For each column, a build and the one that it is compared with.
COLUMNS = {
    "Now over release": ("now", "released"),
    "Now over compiler": ("now", "plain"),
    "Release over compiler": ("released", "plain"),
    "Control": ("control", "now"),
}


def report(title: str, group: str, results: dict[str, Times]) -> list[str]:
    """Prints a table, and gives the targets that were missed."""
    gains = {name: [gains_of(times, *pair) for pair in COLUMNS.values()] for name, times in results.items()}
    speeds = {name: list(map(median_speed, row)) for name, row in gains.items()}
    means = [mean_speed(list(column)) for column in zip(*gains.values(), strict=True)]
    rows = [
        [name, *("{:.3f} ({:.3f}–{:.3f})".format(*speed) for speed in row)]
        for name, row in (speeds | {"**geometric mean**": means}).items()
    ]
    print_table([f"{title}, {group}", *COLUMNS], rows)
    if group == "irregular":
        return [f"{title}: {name} loses" for name, (_, (_, _, high), *_) in speeds.items() if high < LIMIT]
    if group == "dense" and (over_release := means[0][0]) < LIMIT:
        return [f"{title}: dense kernels have {over_release:.3f} of the release's speed"]
    return []


def _compare_speeds(built: dict[Case, dict[str, Path]], rounds: int) -> list[str]:
    missed: list[str] = []
    for compiler, group in dict.fromkeys((case.c_compiler, case.kernel.group) for case in built):
        results = {}
        for case, programs in built.items():
            if (case.c_compiler, case.kernel.group) == (compiler, group):
                try:
                    results[case.kernel.name] = measure(programs, rounds)
                except CtccError as error:
                    missed.append(f"{case}: {error}")
        missed += report(compiler, group, results) if results else []
    return missed


def _fault_on_nehalem(case: Case, programs: dict[str, Path]) -> str | None:
    """Both builds are emulated, because the C library chooses its maths functions by the CPU."""
    plain, now = (
        subprocess.run([*NEHALEM, programs[side]], capture_output=True, check=False)
        for side in ("plain", "now")
    )
    if now.returncode:
        return f"{case} ends with status {now.returncode} on a Nehalem"
    return None if now.stdout == plain.stdout else f"{case} gives other output on a Nehalem"


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kernels", nargs="*", help="default: the held-out dense and irregular kernels")
    parser.add_argument("--released", type=Path, metavar="CTCC", help="the release's ctcc command")
    parser.add_argument("--training", action="store_true", help="take the training kernels instead")
    parser.add_argument("--group", choices=("dense", "irregular"), help="only the kernels of this group")
    add_compilers_option(parser)
    parser.add_argument("--rounds", type=int, default=14, help="default: %(default)s")
    parser.add_argument("--jobs", type=int, default=2, help="builds at once (default: %(default)s)")
    parser.add_argument("--work", type=Path, default=Path(f"{cache_folder()}-against-release"))
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--nehalem", action="store_true", help=f"time nothing; run under {' '.join(NEHALEM)}")
    modes.add_argument("--prepare", action="store_true", help="only make the builds that are kept")
    options = parser.parse_args()
    if options.rounds < FEWEST_FOR_95:
        parser.error(f"a 95% interval needs at least {FEWEST_FOR_95} rounds")
    if options.nehalem and not shutil.which(NEHALEM[0]):
        parser.error(f"{NEHALEM[0]} is not on PATH; Debian has it in qemu-user")
    if not options.nehalem and not (options.released and options.released.is_file()):
        parser.error("--released must be the path of the release's ctcc command")
    groups = [options.group] if options.group else ["dense", "irregular"]
    usual = [each for each in all_kernels() if each.group in groups and each.held_out != options.training]
    try:
        options.cases = cases_for(list(map(find_kernel, options.kernels)) or usual, options.compilers)
    except CtccError as error:
        parser.error(str(error))
    return options


def main() -> None:
    options = _options()
    options.work.mkdir(parents=True, exist_ok=True)
    sides = ["plain", *["released"] * (not options.nehalem), *["now"] * (not options.prepare)]
    missed: list[str] = []
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch, ThreadPoolExecutor(options.jobs) as pool:
        released = options.released and options.released.absolute()
        builder = Builder(options.work.resolve(), Path(scratch), Path(scratch), released)
        print(f"Building {len(options.cases)} programs: {', '.join(sides)}.", file=sys.stderr)
        programs = pool.map(lambda case: {side: builder.build(case, side) for side in sides}, options.cases)
        built = dict(zip(options.cases, programs, strict=True))
        if options.nehalem:
            missed = list(filter(None, pool.map(_fault_on_nehalem, built, built.values())))
            print(f"{len(built) - len(missed)} of {len(built)} default builds run right on a Nehalem.")
        elif not options.prepare:
            missed = _compare_speeds(built, options.rounds)
    if missed:
        raise SystemExit("\n".join(["Missed:", *missed]))


if __name__ == "__main__":
    main()
