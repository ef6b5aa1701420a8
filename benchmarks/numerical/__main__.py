"""Measures ctcc on numerical programs from Debian.

    python -m benchmarks.numerical reach [PROGRAM ...]    hot loops, and what a plain compile does with each
    python -m benchmarks.numerical plain [PROGRAM ...]    CC=ctcc over the authors' build
    python -m benchmarks.numerical tune [PROGRAM ...]     ctcc tune over that build, and over builds by hand

Every build, search and timing is kept, so an interrupted run carries on where it stopped. Exits with 1 if a
program fails or a target is missed.
"""

import argparse
import sys
from collections.abc import Callable
from typing import TypeVar

from benchmarks.numerical import plain, reach, tuned
from benchmarks.numerical.programs import PROGRAMS
from benchmarks.numerical.timing import Rounds
from benchmarks.numerical.trees import FAMILIES, Trees
from benchmarks.real_programs.workspace import argument_parser, product_digest
from ctcc.errors import CtccError

T = TypeVar("T")


def main() -> None:
    options, failed = _options(), list[str]()
    version, rounds = options.label or product_digest(), Rounds(options.rounds, options.retime)

    def for_each_program(measure: Callable[[Trees], T]) -> dict[str, T]:
        results = {}
        for name in options.programs:
            try:
                results[name] = measure(Trees(name, options.work, version))
            except (SystemExit, CtccError) as error:
                print(f"{name} failed: {error}", file=sys.stderr)
                failed.append(f"{name} failed")
        return results

    missed: list[str] = []
    if options.benchmark == "reach":
        reach.report(for_each_program(lambda trees: reach.measure(trees, not options.no_build)))
    elif options.benchmark == "plain":
        families = [options.only] if options.only else FAMILIES
        missed = plain.report(
            for_each_program(lambda trees: plain.measure(trees, families, rounds)), families
        )
    else:
        budget, with_native = options.budget, not options.no_native
        missed = tuned.report(
            for_each_program(lambda trees: tuned.measure(trees, budget, with_native, rounds))
        )
    if failed or missed:
        raise SystemExit(f"Missed: {'; '.join([*failed, *missed])}.")


def _options() -> argparse.Namespace:
    first = argparse.ArgumentParser(add_help=False)
    first.add_argument("benchmark", choices=("reach", "plain", "tune"))
    parser = argument_parser(__doc__, list(PROGRAMS), [first])
    parser.add_argument("--label", help="redo ctcc's steps only when this changes, not whenever ctcc does")
    parser.add_argument("--rounds", type=int, default=15, help="timed runs of each build (default: 15)")
    parser.add_argument("--retime", action="store_true", help="time the kept builds again")
    parser.add_argument(
        "--no-build", action="store_true", help="reach: only explain; build nothing with ctcc"
    )
    parser.add_argument("--only", choices=FAMILIES, help="plain: just this compiler")
    parser.add_argument("--budget", type=int, default=10, help="tune: builds for each search (default: 10)")
    parser.add_argument(
        "--no-native", action="store_true", help="tune: skip the search with CTCC_TARGET=native"
    )
    return parser.parse_intermixed_args()


if __name__ == "__main__":
    main()
