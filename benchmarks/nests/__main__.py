"""Compares ctcc's build of random loop nests with the plain compiler's: `python -m benchmarks.nests`.

Each nest is called with many sizes and layouts. Memory, scalars and errno must be the same, and generated
code may raise no floating-point exception that the user's loop does not, optimised or not: invalid, divide,
overflow, underflow or inexact, printed as i, d, o, u and x. Every nest with a legal schedule is taken, and
in two units of three the schedules are ranked at random. An interrupted run carries on where it stopped,
unless ctcc has changed.
Exits with 1 on any difference, or if generated code ran for under a third of the nests.
"""

import argparse
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from benchmarks.nests.checking import Checker, Result
from benchmarks.nests.units import COMPILERS, NESTS_IN_A_UNIT
from benchmarks.real_programs.workspace import CTCC_FOR, digest_of, print_table, product_digest
from ctcc.atomic import write_atomically
from ctcc.locations import cache_folder


def main() -> int:
    options = _options()
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch:
        checker = Checker(options.work, Path(scratch), options.seed, options.ctcc, options.arm64)
        results = _check_units(checker, options)
    return _report(results, options.seed, options.sanitise)


def _check_units(checker: Checker, options: argparse.Namespace) -> list[Result]:
    state = options.label or f"{product_digest()}-{digest_of(Path(__file__).parent, Path(options.ctcc))}"
    folder = options.work / "results" / f"{state}-seed-{options.seed}{'-arm64' * options.arm64}"
    folder.mkdir(parents=True, exist_ok=True)
    numbers = options.unit or range(-(-options.nests // NESTS_IN_A_UNIT))

    def result_of(number: int) -> Result:
        saved = folder / f"{number}.json"
        if saved.exists() and not (options.unit or options.sanitise):
            return msgspec.json.decode(saved.read_bytes(), type=Result)
        result = checker.check(number, sanitised=options.sanitise)
        if not (result.differences or options.sanitise):
            write_atomically(saved, msgspec.json.encode(result))
        return result

    results: list[Result] = []
    with ThreadPoolExecutor(options.jobs) as pool:
        for result in pool.map(result_of, numbers):
            results.append(result)
            for difference in result.differences:
                print(difference, end="\n\n", flush=True)
            if len(results) % 24 == 0:
                print("{} nests: {} rewritten, {} ran".format(*_counts(results)), file=sys.stderr)
    return results


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--nests", type=int, default=10000, help="at least this many (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--unit", type=int, action="append", help="check only this unit, and afresh")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--work", type=Path, default=Path(f"{cache_folder()}-nests"))
    parser.add_argument("--ctcc", default=CTCC_FOR["gcc"], help="the command to check (default: %(default)s)")
    parser.add_argument("--label", help="keep results under this name, and use them even if ctcc changes")
    parser.add_argument("--sanitise", action="store_true", help="check that the nests are well defined")
    parser.add_argument("--arm64", action="store_true", help="cross-compile, and run under qemu")
    options = parser.parse_args()
    for_arm64 = ["aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++", "qemu-aarch64"] * options.arm64
    needed = (*COMPILERS, *COMPILERS.values(), *for_arm64, options.ctcc)
    if missing := [each for each in needed if not shutil.which(each)]:
        parser.error(f"not on PATH: {', '.join(missing)}")
    options.work = options.work.resolve()
    options.ctcc = str(Path(shutil.which(options.ctcc) or "").absolute())
    return options


def _counts(results: list[Result]) -> list[int]:
    rows = [(x.nests, x.rewritten, x.ran, x.calls_that_ran, len(x.differences)) for x in results]
    return [sum(row[column] for row in rows) for column in range(5)]


def _report(results: list[Result], seed: int, sanitised: bool) -> int:
    rows = [
        [*kind, *_counts([each for each in results if (each.compiler, each.language) == kind])]
        for kind in sorted({(each.compiler, each.language) for each in results})
    ]
    headings = ("Compiler", "Language", "Nests", "Rewritten", "Really ran", "Calls that ran", "Differences")
    print_table(headings, [*rows, ["all", "", *_counts(results)]])
    nests, _, ran, _, _ = _counts(results)
    if failed := [each.number for each in results if each.differences]:
        print(f"Check again with: --seed {seed} {' '.join(f'--unit {number}' for number in failed)}")
    if sanitised:
        return bool(failed)
    # ctcc falls back to the user's command after an error of its own, and that shows no other way.
    if untouched := [str(each.number) for each in results if not (each.rewritten or each.differences)]:
        print(f"ctcc rewrote nothing in {len(untouched)} units, among them {', '.join(untouched[:10])}.")
    if too_few := 3 * ran < nests:
        print(f"Generated code ran for only {ran} of {nests} nests.")
    return bool(failed) or too_few


if __name__ == "__main__":
    sys.exit(main())
