"""`ctcc mpi sample`: training data, from the bundled programs under the user's own launcher."""

import random
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ctcc import cache
from ctcc.errors import CtccError
from ctcc.locations import cache_folder, make_folder
from ctcc.searching.run_records import RunRecords
from ctcc.store.database import Store
from ctcc.store.runs import RunRecord
from ctcc.tuners.mpi.attributes import attributes_of
from ctcc.tuners.mpi.controls import Controls
from ctcc.tuners.mpi.job import Job
from ctcc.tuners.mpi.library import find_library
from ctcc.tuners.mpi.parameters import PORTFOLIO
from ctcc.tuners.mpi.profile import Profile
from ctcc.tuners.mpi.profiling import profile_quietly
from ctcc.tuners.mpi.programs import Case, Suite, results_in, training_programs
from ctcc.tuning.pairing import compare
from ctcc.tuning.processes import Launch, Processes
from ctcc.tuning.results import Outcome, Timings, Trial
from ctcc.tuning.space import Settings

SIZES = (300, 2500, 5000, 12_000, 26_000, 56_000, 110_000, 220_000, 700_000)
MEGABYTES = 12
_SECONDS_A_LAUNCH = 600


@dataclass
class Sampler:
    """Times settings on cases of a built suite. A round is one launch with each, in random order."""

    job: Job  # the launcher and its options alone
    suite: Suite
    processes: Processes
    checksums: dict[Case, bytes] = field(default_factory=dict)

    def launch(self, cases: Sequence[Case]) -> Launch:
        return Launch((*self.job.command, *self.suite.words(cases)))

    def profile(self, case: Case) -> Profile:
        # With more work, so that setting up and checking weigh as little as in a real run.
        longer = replace(self, suite=replace(self.suite, megabytes=5 * self.suite.megabytes))
        return profile_quietly(self.job, longer.launch([case]), self.processes, _SECONDS_A_LAUNCH)

    def round(
        self, controls: Controls, candidates: Sequence[Settings], cases: Sequence[Case]
    ) -> list[list[float]]:
        """For each candidate, the seconds of each case."""
        order = random.sample(range(len(candidates)), len(candidates))
        timed = {
            index: self.time(controls.launch(candidates[index], self.launch(cases)), cases) for index in order
        }
        return [timed[index] for index in range(len(candidates))]

    def time(self, launch: Launch, cases: Sequence[Case]) -> list[float]:
        finished = self.processes.run(launch, _SECONDS_A_LAUNCH)
        results = results_in(finished.stdout)
        if not finished.succeeded or len(results) != len(cases):
            raise CtccError(
                f"{launch.argv[0]} {finished.ending} after {len(results)} of {len(cases)} cases. "
                "Give it two ranks or more and no program, and check that --mpicc belongs to its MPI.\n"
                + finished.error_tail()
            )
        for case, (checksum, _) in zip(cases, results, strict=True):
            if self.checksums.setdefault(case, checksum) != checksum:
                raise CtccError(
                    f"{case.program} gave two results for {case.message_bytes} bytes. Check your MPI."
                )
        return [seconds for _, seconds in results]


def sample(job: Job, compiler: str, programs: Sequence[str], rounds: int, note: Callable[[str], None]) -> int:
    """Stores the measurements, those of the finished rounds if interrupted, and gives their number."""
    job.require_launcher()
    if unknown := sorted(set(programs) - set(training_programs())):
        raise CtccError(
            f"{unknown[0]} is not a training program. Choose from {', '.join(training_programs())}."
        )
    programs = sorted(set(programs)) or training_programs()
    cases = [Case(program, size) for program in programs for size in SIZES]
    make_folder(cache_folder())
    with tempfile.TemporaryDirectory(prefix="mpi-", dir=cache_folder()) as folder, Processes() as processes:
        sampler = Sampler(job, Suite(Path(folder), MEGABYTES), processes)
        sampler.suite.build(compiler, programs, processes)
        sampler.time(sampler.launch(cases[:1]), cases[:1])  # a wrong launcher shows at once
        note(f"Profiling {len(cases)} cases...")
        profiles = [sampler.profile(case) for case in cases]
        library = find_library(job, profiles[0])
        controls = Controls(job, library, profiles[0], any_order=False)
        candidates = [{}, *filter(controls.allow, PORTFOLIO[library.family])]
        if len(candidates) == 1:
            raise CtccError(" ".join(["No setting is left to measure.", *controls.notes]))
        timed = []
        try:
            for number in range(rounds):
                note(f"Round {number + 1} of {rounds}: {len(candidates)} launches")
                timed.append(sampler.round(controls, candidates, cases))
        finally:
            stored = Store().add_runs(records_of(library.name, cases, profiles, candidates, timed))
    return stored


def records_of(
    library: str,
    cases: Sequence[Case],
    profiles: Sequence[Profile],
    candidates: Sequence[Settings],
    rounds: Sequence[list[list[float]]],
) -> Iterator[RunRecord]:
    """The first candidate is the defaults, with which each round pairs the others."""
    for column, (case, profile) in enumerate(zip(cases, profiles, strict=True) if rounds else ()):
        workload = cache.digest(case.message_bytes, profile.ranks, profile.nodes)
        records = RunRecords("mpi", cache.digest(case.program), workload, library, attributes_of(profile))
        costs = [tuple((timed[row][column],) for timed in rounds) for row in range(len(candidates))]
        for settings, own in zip(candidates[1:], costs[1:], strict=True):
            timings = Timings({}, costs[0], own)
            speedup = round(compare(timings).speedup, 4)
            yield records.of_trial(Trial(settings, Outcome.MEASURED, speedup, timings=timings), "campaign")
