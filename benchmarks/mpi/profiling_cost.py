"""What the PMPI library costs every bundled program, from the shortest messages up.

Launches differ by more than the cost. So one launch runs three copies of each program back to back: one
through the library, and two that are bound to MPI itself.
"""

import random
import shutil

from benchmarks.mpi.session import options, session, shown
from ctcc.tuners.mpi.profiling import profiling
from ctcc.tuners.mpi.sampling import SuiteCase, held_out_programs, training_programs
from ctcc.tuning.pairing import compare
from ctcc.tuning.results import Timings

_SIZES = (8, 1024, 65536)
_COPIES = {"profiled": "", "plain": ".direct", "control": ".control.direct"}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--rounds", type=int, default=51)
    arguments = parser.parse_args()
    programs = [*training_programs(), *held_out_programs()]
    cases = [SuiteCase(program, size) for size in _SIZES for program in programs]
    with session(arguments, programs, megabytes=10) as work:
        sampler = work.sampler
        for program in programs:
            for suffix in filter(None, _COPIES.values()):
                shutil.copy(work.folder / f"{program}.so", work.folder / f"{program}{suffix}.so")
        seen = [bool(sampler.profile(copy_of(cases[0], name)).calls) for name in _COPIES]
        if seen != [True, False, False]:
            raise SystemExit("The direct copies do not bypass the library. Use an empty --work folder.")

        def measure(_: int) -> dict[str, list[float]]:
            order = [copy_of(case, name) for case in cases for name in random.sample([*_COPIES], 3)]
            with profiling(sampler.job, sampler.launch(order)) as profiled:
                seconds = dict(zip(order, sampler.time(profiled.launch, order), strict=True))
            return {name: [seconds[copy_of(case, name)] for case in cases] for name in _COPIES}

        rounds = work.series("rounds", dict[str, list[float]], arguments.rounds, measure)
    for index, size in enumerate(_SIZES):
        part = slice(index * len(programs), (index + 1) * len(programs))
        costs = {name: tuple(tuple(each[name][part]) for each in rounds) for name in _COPIES}
        for name in ("profiled", "control"):
            ratio = compare(Timings({}, costs[name], costs["plain"]))
            worst, program = max(zip(ratio.workload_speedups, programs, strict=True))
            print(f"{size} bytes, {name} over plain: {shown(ratio, 3)}; at most {worst:.3f} ({program})")


def copy_of(case: SuiteCase, name: str) -> SuiteCase:
    return case._replace(program=case.program + _COPIES[name])


if __name__ == "__main__":
    main()
