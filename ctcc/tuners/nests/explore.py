"""`ctcc --explore` for a command that does not link: searches its nests, and keeps their winners."""

from __future__ import annotations

import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from ctcc import cache
from ctcc.driver.classify import classify, parse
from ctcc.driver.command import NESTING_VARIABLE, resolve
from ctcc.driver.job import Job
from ctcc.driver.nest_adviser import NestAdviser, read_nest_winner
from ctcc.driver.nest_conditions import build_for_nests, options_for_timing
from ctcc.driver.nests import study
from ctcc.driver.plan import plain_nests
from ctcc.driver.preferences import Preferences
from ctcc.driver.target import this_machine
from ctcc.driver.unit import DoesNotPreprocess
from ctcc.driver.watched import Watched
from ctcc.driver.winners import NESTS, family_folder, note_source
from ctcc.errors import CtccError
from ctcc.locations import own_script
from ctcc.loops.ir import Refusal
from ctcc.loops.outcome import Outcome
from ctcc.loops.walk import loops
from ctcc.searching.compile_command import own_compiler, refused_by_compiler, require_sources
from ctcc.searching.destinations import require_place
from ctcc.searching.scratch import scratch_folder
from ctcc.store.database import Store
from ctcc.toolchains.reasons import MEANINGS
from ctcc.tuners.nests.bench import Timings
from ctcc.tuners.nests.search import Fixed, NestSearch, Searched, Speedup, Workplace
from ctcc.tuning.plan import Budget
from ctcc.tuning.results import Observer

MOST_NESTS = 24
_MOST_TRIALS = 1000


class NestResult(Struct):
    """With no `schedule`, the user's loop stays, and `reason` says why."""

    file: str
    line: int
    function: str
    trials: int = 0
    schedule: str | None = None
    speedups: list[Speedup] = []
    reason: str | None = None
    wrong: list[str] = []  # schedules that gave other results


class NestSummary(Struct):
    outputs: list[str]
    nests: list[NestResult] = []
    notes: list[str] = []
    seconds: float = 0.0
    interrupted: bool = False


class Finding(Struct):
    """What the search of one nest leaves. `winner_file` is a name in the folder of nests' winners."""

    result: NestResult
    searched: Searched | None = None
    winner_file: str = ""
    settles: list[int] = []  # the nests inside it, which need no search now
    source: str = ""

    def keep(self) -> None:
        if self.searched:
            Store().add(self.searched.records)
            try:
                self.searched.winner.write(f"{family_folder(NESTS)}/{self.winner_file}")
                if self.searched.schedule:
                    note_source(NESTS, self.source)
            except OSError as error:
                raise CtccError(
                    f"Cannot keep the winner: {error}. Set CTCC_HOME to a folder that you can write to."
                ) from error


@dataclass
class FileNests:
    """The nests of a command's sources that are worth a search, the outer ones first."""

    job: Job
    notes: list[str] = field(default_factory=list)
    nests: list[tuple[int, Outcome]] = field(default_factory=list)  # each with its unit

    def __post_init__(self) -> None:
        job, settings = self.job, plain_nests(self.job.invocation)
        self.adviser = NestAdviser(job, is_frozen=False)
        for number, unit in enumerate(job.units):
            build = build_for_nests(job.compiler, job.invocation, unit.source.language, settings)
            if isinstance(build, str):
                raise CtccError(
                    f"No loop nest can be rewritten: {build}. Change the command, or give a whole program."
                )
            attempts = study(job, number, settings).attempts()
            distinct = {each.problem.digest: each for each in reversed(attempts) if each.problem}
            ranked = sorted(
                distinct.values(), key=lambda x: (not x.optimised, -x.problem.own_cycles if x.problem else 0)
            )
            if len(ranked) > MOST_NESTS:
                self.notes.append(
                    f"Of {len(ranked)} nests in {unit.source.path}, the {MOST_NESTS} likeliest are searched."
                )
            self.nests += [
                (number, each) for each in sorted(ranked[:MOST_NESTS], key=lambda x: x.place.offset)
            ]

    def has_winner(self, index: int) -> bool:
        problem = self.nests[index][1].problem
        return bool(problem and read_nest_winner(self.adviser.winner_path(problem)))

    def inside(self, index: int) -> list[int]:
        """The nests that a call for this one replaces."""
        unit, outcome = self.nests[index]
        if not outcome.problem or outcome.problem.layout.is_doubtful:
            return []
        offsets = {loop.origin.offset for loop in loops(outcome.problem.nest.body)[1:] if loop.origin}
        return [
            place
            for place, (number, each) in enumerate(self.nests)
            if number == unit and each.place.offset in offsets
        ]

    def search(
        self,
        index: int,
        budget: Budget,
        workers: int,
        quietly: Callable[[Callable[[], Timings]], Timings] = lambda timing: timing(),
    ) -> Finding:
        (unit, outcome), job = self.nests[index], self.job
        problem, (file, line, _) = outcome.problem, outcome.place.key
        assert problem
        result = NestResult(os.path.normpath(file), line, outcome.function)
        winner_path = self.adviser.winner_path(problem)
        ends = budget.seconds and time.monotonic() + budget.seconds
        try:
            with scratch_folder() as folder:
                options = options_for_timing(job.invocation, problem.build)
                search = NestSearch(problem, Workplace(job.compiler, options, folder, workers, quietly))
                if earlier := read_nest_winner(winner_path):
                    search.start_from(Fixed(lambda each: earlier.forecasts(each) or [], True), _MOST_TRIALS)
                search.run(
                    self.adviser.model, this_machine().properties(), budget.trials or _MOST_TRIALS, ends
                )
                found = search.conclude(cache.digest(Path(job.units[unit].source.path).read_bytes()))
        except Refusal as refusal:
            result.reason = refusal.reason
            return Finding(result)
        result.trials, result.wrong = found.trials, found.wrong
        result.schedule, result.speedups = found.schedule, found.speedups
        result.reason = None if found.schedule else "no schedule beats your flags by enough"
        settled = self.inside(index) if found.schedule else []
        return Finding(result, found, os.path.basename(winner_path), settled, job.units[unit].source.path)


def read_nests(called_as: str, arguments: list[str]) -> FileNests:
    command = resolve(called_as, arguments)
    invocation = parse(command)
    require_sources(invocation)
    if reason := classify(invocation):
        raise CtccError(
            f"Cannot search the nests of this command: {MEANINGS[reason]}. "
            "Give an optimised compile, as in: ctcc --explore 20 -O2 -c solver.c"
        )
    compiler = own_compiler(command, invocation)
    preferences = Preferences(os.path.dirname(invocation.sources[0].path) or ".")
    job = Job(compiler, invocation, preferences, Watched())
    if job.is_cross or job.machine.key() != this_machine().key():
        raise CtccError(
            "This builds for another machine, whose nests cannot be timed here. Run it on one of that kind."
        )
    if excluded := [each.path for each in invocation.sources if preferences.excludes(each.path)]:
        raise CtccError(
            f"ctcc.toml excludes {excluded[0]}, so no compile would use a winner. Take it off that list."
        )
    if preferences.fast_math:
        raise CtccError(
            "With fast maths, a nest's results cannot be compared bit for bit. "
            "Set CTCC_MATH=exact, or explore a whole program."
        )
    try:
        if len(job.units) == 1:
            job.read_headers()
        if obstacle := job.unchecked_obstacle():
            raise CtccError(
                f"No loop nest can be rewritten: {MEANINGS[obstacle]}. Explore a whole program instead."
            )
        nests = FileNests(job)
    except DoesNotPreprocess as error:
        raise refused_by_compiler(error) from error
    nests.notes += ["Builds here are frozen, so they do not use winners."] * preferences.frozen
    return nests


def explore_nests(called_as: str, arguments: list[str], budget: Budget, observer: Observer) -> NestSummary:
    """`budget.trials` is for each nest, and `budget.seconds` for all. Leaves the command's own output too."""
    started, nests = time.monotonic(), read_nests(called_as, arguments)
    summary = NestSummary(nests.job.invocation.outputs(), notes=nests.notes)
    for output in summary.outputs:
        require_place(Path(output))
    waiting = list(range(len(nests.nests)))
    try:
        while waiting:
            left = budget.seconds and budget.seconds - (time.monotonic() - started)
            if left is not None and left <= 0:
                summary.notes.append("The time ran out. The other nests keep what they had.")
                break
            index, outermost = waiting[0], len(set(waiting).difference(*map(nests.inside, waiting)))
            file, line, _ = nests.nests[index][1].place.key
            observer.note(f"Searching the nest at {os.path.normpath(file)}:{line}...")
            finding = nests.search(
                index, Budget(budget.trials, left and left / outermost), this_machine().cores
            )
            finding.keep()
            summary.nests.append(finding.result)
            waiting = [each for each in waiting[1:] if each not in finding.settles]
    except KeyboardInterrupt:
        summary.interrupted = True
    compile_with_winners(called_as, arguments, observer)
    summary.seconds = round(time.monotonic() - started, 1)
    return summary


def compile_with_winners(called_as: str, arguments: list[str], observer: Observer) -> None:
    """As any later compile will."""
    environment = {name: value for name, value in os.environ.items() if name != NESTING_VARIABLE}
    command = [own_script(called_as), *arguments]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        raise refused_by_compiler(os.fsdecode(done.stdout))
    if done.stdout:
        observer.note(os.fsdecode(done.stdout).rstrip())
