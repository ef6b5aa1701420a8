"""`ctcc mpi sample`: training data, from the bundled programs under the user's own launcher."""

import random
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from ctcc import cache
from ctcc.errors import CtccError
from ctcc.locations import cache_folder, make_folder, shipped_folder
from ctcc.searching.records import RunRecords
from ctcc.store.database import Store
from ctcc.store.record import RunRecord
from ctcc.tuners.mpi.controls import Controls
from ctcc.tuners.mpi.job import MpiJob
from ctcc.tuners.mpi.library import find_library
from ctcc.tuners.mpi.parameters import PORTFOLIO
from ctcc.tuners.mpi.profile import Profile, attributes_of
from ctcc.tuners.mpi.profiling import profile_quietly
from ctcc.tuning.pairing import compare
from ctcc.tuning.processes import Launch, Processes
from ctcc.tuning.results import Timings, Trial, TrialOutcome
from ctcc.tuning.space import Settings

_RESULT = re.compile(rb"checksum (\w+)\n.*?time ([\d.]+) s")
_SECONDS_TO_BUILD = 300
SIZES = (300, 2500, 5000, 12_000, 26_000, 56_000, 110_000, 220_000, 700_000)
MEGABYTES = 12
_SECONDS_A_LAUNCH = 600


class SuiteCase(NamedTuple):
    program: str
    message_bytes: int


def _folder() -> Path:
    return Path(shipped_folder("kernels"), "mpi")


def source_of(program: str) -> Path:
    return _folder() / "programs" / f"{program}.c"


def held_out_programs() -> list[str]:
    return re.sub("#.*", "", (_folder() / "held-out.txt").read_text()).split()


def training_programs() -> list[str]:
    return sorted({path.stem for path in _folder().glob("programs/*.c")} - set(held_out_programs()))


@dataclass(frozen=True)
class Suite:
    """A launch takes far longer than a case, so one launch runs them all."""

    folder: Path
    megabytes: int  # of work in each case

    def build(self, compiler: str, programs: Iterable[str], processes: Processes) -> None:
        commands: list[tuple[str, ...]] = [
            ("-fPIC", str(_folder() / "suite.c"), "-o", str(self.folder / "suite"), "-ldl")
        ]
        commands += [
            ("-fPIC", "-shared", str(source_of(name)), "-o", str(self.folder / f"{name}.so"), "-lm")
            for name in programs
        ]
        for arguments in commands:
            finished = processes.run(Launch((compiler, "-O3", *arguments)), _SECONDS_TO_BUILD)
            if not finished.succeeded:
                raise CtccError(
                    f"{compiler} {finished.ending}. Name your MPI's C compiler with --mpicc.\n"
                    + finished.error_tail()
                )

    def words(self, cases: Sequence[SuiteCase]) -> list[str]:
        each = ((self.folder / f"{name}.so", size, self.megabytes) for name, size in cases)
        return [str(self.folder / "suite"), *(str(word) for words in each for word in words)]


def results_in(output: bytes) -> list[tuple[bytes, float]]:
    """Each case's checksum and seconds."""
    return [(checksum, max(float(seconds), 1e-6)) for checksum, seconds in _RESULT.findall(output)]


@dataclass
class Sampler:
    """Times settings on cases of a built suite. A round is one launch with each, in random order."""

    job: MpiJob  # the launcher and its options alone
    suite: Suite
    processes: Processes
    checksums: dict[SuiteCase, bytes] = field(default_factory=dict)

    def launch(self, cases: Sequence[SuiteCase]) -> Launch:
        return Launch((*self.job.command, *self.suite.words(cases)))

    def profile(self, case: SuiteCase) -> Profile:
        # With more work, so that setting up and checking weigh as little as in a real run.
        longer = replace(self, suite=replace(self.suite, megabytes=5 * self.suite.megabytes))
        return profile_quietly(self.job, longer.launch([case]), self.processes, _SECONDS_A_LAUNCH)

    def round(
        self, controls: Controls, candidates: Sequence[Settings], cases: Sequence[SuiteCase]
    ) -> list[list[float]]:
        """For each candidate, the seconds of each case."""
        order = random.sample(range(len(candidates)), len(candidates))
        timed = {
            index: self.time(controls.launch(candidates[index], self.launch(cases)), cases) for index in order
        }
        return [timed[index] for index in range(len(candidates))]

    def time(self, launch: Launch, cases: Sequence[SuiteCase]) -> list[float]:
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


def sample(
    job: MpiJob, compiler: str, programs: Sequence[str], rounds: int, note: Callable[[str], None]
) -> int:
    """Stores the measurements, those of the finished rounds if interrupted, and gives their number."""
    job.require_launcher()
    if unknown := sorted(set(programs) - set(training_programs())):
        raise CtccError(
            f"{unknown[0]} is not a training program. Choose from {', '.join(training_programs())}."
        )
    programs = sorted(set(programs)) or training_programs()
    cases = [SuiteCase(program, size) for program in programs for size in SIZES]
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
            stored = Store().add(records_of(library.name, cases, profiles, candidates, timed))
    return stored


def records_of(
    library: str,
    cases: Sequence[SuiteCase],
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
            yield records.of_trial(
                Trial(settings, TrialOutcome.MEASURED, speedup, timings=timings), "campaign"
            )
