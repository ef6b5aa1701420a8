"""Measures the training programs as `ctcc mpi sample` does, resumably, into WORK/measurements.jsonl.gz."""

from benchmarks.mpi.session import options, session
from ctcc.store.exchange import write_records
from ctcc.tuners.mpi.controls import Controls
from ctcc.tuners.mpi.library import find_library
from ctcc.tuners.mpi.parameters import PORTFOLIO
from ctcc.tuners.mpi.profile import Profile
from ctcc.tuners.mpi.sampling import SIZES, SuiteCase, records_of, training_programs


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    arguments = parser.parse_args()
    cases = [SuiteCase(program, size) for program in training_programs() for size in SIZES]
    with session(arguments, training_programs()) as work:
        sampler = work.sampler
        profiles = work.series("profiles", Profile, len(cases), lambda index: sampler.profile(cases[index]))
        library = find_library(sampler.job, profiles[0])
        controls = Controls(sampler.job, library, profiles[0], any_order=False)
        candidates = [{}, *filter(controls.allow, PORTFOLIO[library.family])]
        rounds = work.series(
            "rounds",
            list[list[float]],
            arguments.rounds,
            lambda _: sampler.round(controls, candidates, cases),
        )
    records = records_of(library.name, cases, profiles, candidates, rounds)
    print(write_records(work.folder / "measurements.jsonl.gz", records), "records for", library.name)


if __name__ == "__main__":
    main()
