"""`ctcc tune`: searches for the best way to build a whole project, on a copy of it."""

import re
from dataclasses import dataclass, replace

from ctcc.driver.lock import Lock
from ctcc.driver.lock_file import Profile
from ctcc.errors import CtccError
from ctcc.searching.budget import Budget
from ctcc.searching.recording import search_and_record
from ctcc.searching.scratch import scratch_folder
from ctcc.searching.summary import ProjectSummary
from ctcc.searching.survey import Survey
from ctcc.tuners.project.builds import ProjectBuilds
from ctcc.tuners.project.hot import find_hot_files
from ctcc.tuners.project.records import project_records
from ctcc.tuners.project.request import Project
from ctcc.tuners.project.space import build_space, seeds
from ctcc.tuners.project.summary import summarise
from ctcc.tuning.local import LocalRunner, MakeRunner
from ctcc.tuning.measure import compare_launches
from ctcc.tuning.results import Comparison, Confirmed, Observer, Result
from ctcc.tuning.subject import BuildFailure

BUILDING_A_COPY = "Building a copy of the project as it is..."
# A smaller budget is spent before single files have their turn.
_FEWEST_TRIALS_FOR_FILES = 12
# Real programs gain a few percent, which takes many runs to show, and runs are cheap beside builds.
_PATIENCE = 4.0
_RACE_SHARE = 0.3
_HELD_OUT_ROUNDS = 15
_SLOWER_BELOW = 0.98


@dataclass(frozen=True)
class Tuned:
    """For `write_lock`. With no confirmed gain, the lock keeps the project's own flags."""

    summary: ProjectSummary
    lock: Lock
    profiles: dict[str, Profile]
    own_family: str  # of the compiler that builds the project when it is left alone


def tune_project(
    project: Project, budget: Budget, observer: Observer, make_runner: MakeRunner = LocalRunner
) -> Tuned:
    """Stores all that it measures, and writes nothing in the project."""
    with scratch_folder() as scratch:
        builds = ProjectBuilds(project, scratch)
        with make_runner(builds, project.rules) as runner:
            observer.note(BUILDING_A_COPY)
            prepare(builds, runner, budget, observer)
            result = search_and_record(runner, survey_project(builds), budget, observer)
        return conclude(builds, result, observer, make_runner)


def prepare(builds: ProjectBuilds, runner: LocalRunner, budget: Budget, observer: Observer) -> None:
    """Builds and runs the baseline, and finds the hot files."""
    [baseline] = runner.build([builds.baseline])
    if isinstance(baseline, BuildFailure):
        raise CtccError(f"In a copy of the project, {baseline.reason}.\n{baseline.detail}".strip())
    runner.calibrate(baseline)
    if builds.project.held_out:
        builds.require_success(builds.launch(builds.baseline, builds.project.held_out), runner)
    for note in builds.notes:
        observer.note(note)
    wants_files = (budget.trials or _FEWEST_TRIALS_FOR_FILES) >= _FEWEST_TRIALS_FOR_FILES
    if wants_files and builds.project.rules.objective == "time":
        builds.hot = find_hot_files(builds, runner)
        if builds.hot:
            observer.note(f"Hot files: {', '.join(f'{each.path} {each.share:.0%}' for each in builds.hot)}")


def survey_project(builds: ProjectBuilds) -> Survey:
    knobs, records = list(build_space(builds).knobs.values()), project_records(builds)
    kept = tuple(builds.compilers)
    return Survey(knobs, seeds(builds), records.experiment, records.compilers, kept, _PATIENCE, _RACE_SHARE)


def conclude(builds: ProjectBuilds, result: Result, observer: Observer, make_runner: MakeRunner) -> Tuned:
    result = _preferring_own_compiler(result, builds.own.name)
    result, winners, held_out = _vetted(builds, result, observer, make_runner)
    lock = builds.lock(result.best, winners)
    return Tuned(summarise(builds, result, held_out), lock, builds.profiles, builds.own.family)


def _preferring_own_compiler(result: Result, own: str) -> Result:
    """Another compiler is a change that the project has to live with, so it must earn its place."""
    ours = result.partition.get(own)
    if not ours or result.best["compiler"] == own or ours.comparison.speedup < _SLOWER_BELOW * result.speedup:
        return result
    proof = ours.comparison
    result = replace(result, best=ours.settings, build=ours.build, confirmation=proof, contributions=())
    return replace(result, speedup=proof.speedup, interval=proof.interval)


def _vetted(
    builds: ProjectBuilds, result: Result, observer: Observer, make_runner: MakeRunner
) -> tuple[Result, list[Confirmed], Comparison | None]:
    """The result and each compiler's winner, without any that the held-out workload speaks against."""
    if not (result.confirmed and result.confirmation and result.build):
        return result, [], None
    best = Confirmed(result.best, result.build, result.confirmation)
    others = [each for name, each in result.partition.items() if name != result.best["compiler"]]
    if not builds.project.held_out:
        return result, [best, *others], None
    comparison, objection = None, "the search was interrupted before it could be run"
    if not result.interrupted:
        observer.note("Checking on the held-out workload...")
        comparison, objection = _on_held_out(builds, best, builds.project.held_out, make_runner)
    if not objection:
        others = [
            each for each in others if not _on_held_out(builds, each, builds.project.held_out, make_runner)[1]
        ]
        return result, [best, *others], comparison
    note = f"The held-out workload does not confirm the winner, so the baseline is kept: {objection}."
    observer.note(note)
    kept = replace(result, best=builds.baseline, build=result.baseline, speedup=1.0, interval=(1.0, 1.0))
    kept = replace(kept, confirmed=False, contributions=(), partition={}, notes=(*result.notes, note))
    return kept, [], comparison


def _on_held_out(
    builds: ProjectBuilds, winner: Confirmed, run: str, make_runner: MakeRunner
) -> tuple[Comparison | None, str]:
    """The comparison with the baseline, and any reason to reject the winner."""
    launches = [builds.launch(settings, run) for settings in (builds.baseline, winner.settings)]
    try:
        comparison = compare_launches(launches, _HELD_OUT_ROUNDS, builds.project.rules, make_runner)[1]
    except CtccError as error:
        return None, re.sub(r"; leave it out.*", "", str(error))
    slower = comparison.speedup < _SLOWER_BELOW and builds.project.rules.objective == "time"
    return comparison, f"there it gives {comparison.speedup:.2f}×" if slower else ""
