"""What the PMPI library costs every bundled program, from the shortest messages up."""

import random

from benchmarks.mpi.session import options, session, shown
from ctcc.tuners.mpi.profiling import profiling
from ctcc.tuners.mpi.programs import Case, held_out_programs, training_programs
from ctcc.tuning.pairing import compare
from ctcc.tuning.results import Timings

_SIZES = (8, 1024, 65536)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--rounds", type=int, default=51)
    arguments = parser.parse_args()
    programs = [*training_programs(), *held_out_programs()]
    cases = [Case(program, size) for size in _SIZES for program in programs]
    with session(arguments, programs, megabytes=20) as work:
        sampler, plain = work.sampler, work.sampler.launch(cases)
        with profiling(sampler.job, plain) as profiled:
            launches = {"plain": plain, "profiled": profiled.launch, "control": plain}

            def measure(_: int) -> dict[str, list[float]]:
                return {name: sampler.time(launches[name], cases) for name in random.sample([*launches], 3)}

            rounds = work.series("rounds", dict[str, list[float]], arguments.rounds, measure)
    for index, size in enumerate(_SIZES):
        part = slice(index * len(programs), (index + 1) * len(programs))
        costs = {name: tuple(tuple(each[name][part]) for each in rounds) for name in launches}
        for name in ("profiled", "control"):
            ratio = compare(Timings({}, costs[name], costs["plain"]))
            worst, program = max(zip(ratio.workload_speedups, programs, strict=True))
            print(f"{size} bytes, {name} over plain: {shown(ratio, 3)}; at most {worst:.3f} ({program})")


if __name__ == "__main__":
    main()
