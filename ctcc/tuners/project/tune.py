"""`ctcc tune`: searches for the best way to build a whole project, on a copy of it."""

import contextlib
import re
from dataclasses import dataclass, replace

from ctcc.driver.lock import Lock
from ctcc.driver.lock_file import Profile
from ctcc.errors import CtccError
from ctcc.searching.knob_space import memory_sets
from ctcc.searching.native_gain import has_room_for_native, native_gain
from ctcc.searching.recording import SearchSetup, search_and_record
from ctcc.searching.scratch import scratch_folder
from ctcc.searching.summary import ProjectSummary
from ctcc.tuners.project.builds import ProjectBuilds
from ctcc.tuners.project.earlier import earlier_lock, earlier_settings, is_sound
from ctcc.tuners.project.hot import find_hot_code
from ctcc.tuners.project.request import Project
from ctcc.tuners.project.space import (
    build_space,
    may_use_full_target,
    plain_settings,
    project_records,
    seeds,
    without_reached_nests,
)
from ctcc.tuners.project.summary import summarise
from ctcc.tuning.local import LocalRunner, MakeRunner
from ctcc.tuning.measure import compare_launches
from ctcc.tuning.plan import Budget
from ctcc.tuning.results import Comparison, Confirmed, Incumbent, Observer, Result
from ctcc.tuning.strategies.staged import FEWEST_TRIALS_FOR_EXTRAS
from ctcc.tuning.subject import BuildFailure

BUILDING_A_COPY = "Building a copy of the project as it is..."
# Real programs gain a few percent, which takes many runs to show, and runs are cheap beside builds.
_PATIENCE = 4.0
_RACE_SHARE = 0.3
_HELD_OUT_ROUNDS = 15
_SLOWER_BELOW = 0.98
# Nests take more of a run as its input grows, so a build without those that are busy must gain clearly.
_BUSY_NESTS, _LEAST_GAIN_WITHOUT_THEM = 0.1, 1.1


@dataclass(frozen=True)
class Tuned:
    """For `write_lock`. With no confirmed gain, the lock keeps what builds got before."""

    summary: ProjectSummary
    lock: Lock
    profiles: dict[str, Profile]
    own_family: str  # of the compiler that builds the project when it is left alone
    is_needed: bool  # False if the project's own lock is sound, and nothing beat it
    beats_plain: bool  # whether it gains over compiles with no lock


def tune_project(
    project: Project,
    budget: Budget,
    observer: Observer,
    make_runner: MakeRunner = LocalRunner,
    earlier: Lock | None = None,
    tries_native: bool = False,
) -> Tuned:
    """Stores all that it measures, and writes nothing in the project. `earlier` stands in for its lock."""
    with scratch_folder() as scratch:
        builds = ProjectBuilds(project, scratch)
        with make_runner(builds, project.rules) as runner:
            observer.note(BUILDING_A_COPY)
            prepare(builds, runner, budget, observer, earlier)
            result = search_and_record(runner, survey_project(builds, earlier), budget, observer)
        tuned = conclude(builds, result, observer, make_runner)
        if tries_native and has_room_for_native(budget, result):
            _add_native_gain(builds, tuned.summary, observer, make_runner)
        return tuned


def _add_native_gain(
    builds: ProjectBuilds, summary: ProjectSummary, observer: Observer, make_runner: MakeRunner
) -> None:
    rules = builds.project.rules
    if builds.hardware or rules.objective != "time" or not may_use_full_target(builds):
        return
    builds.aim_at_this_cpu()
    with contextlib.suppress(KeyboardInterrupt, CtccError), make_runner(builds, rules) as runner:
        runner.calibrate(builds.artefact(builds.baseline).build)
        if gain := native_gain(runner, summary["best"], observer):
            summary["native"] = gain


def prepare(
    builds: ProjectBuilds,
    runner: LocalRunner,
    budget: Budget,
    observer: Observer,
    earlier: Lock | None = None,
) -> None:
    """Builds and runs the baseline, and finds what the workloads run."""
    [baseline] = runner.build([builds.baseline])
    if isinstance(baseline, BuildFailure):
        raise CtccError(f"In a copy of the project, {baseline.reason}.\n{baseline.detail}".strip())
    runner.calibrate(baseline)
    if builds.project.held_out:
        builds.require_success(builds.launch(builds.baseline, builds.project.held_out), runner)
    builds.watch_workloads(runner)
    for note in builds.notes:
        observer.note(note)
    wants_files = budget.trials is None or budget.trials >= FEWEST_TRIALS_FOR_EXTRAS
    # Their knobs hold the schedules of single nests, and are part of what an earlier lock gives.
    earlier = earlier or earlier_lock(builds.project.root)
    wants_files |= builds.has_nests or bool(earlier and any(each.files for each in earlier.builds.values()))
    if wants_files and builds.project.rules.objective == "time":
        find_hot_code(builds, runner)
        if builds.hot:
            observer.note(f"Hot files: {', '.join(f'{each.path} {each.share:.0%}' for each in builds.hot)}")


def survey_project(builds: ProjectBuilds, earlier: Lock | None = None) -> SearchSetup:
    space, records, kept = build_space(builds), project_records(builds), tuple(builds.compilers)
    knobs, memory = list(space.knobs.values()), memory_sets(space)
    setup = SearchSetup(
        knobs, seeds(builds, memory), records.experiment, records.compilers, kept, _PATIENCE, _RACE_SHARE
    )
    winner = earlier_settings(earlier or earlier_lock(builds.project.root), builds)
    plain, others = plain_settings(builds), without_reached_nests(builds, setup.seeds)
    return replace(setup, earlier_winner=winner, plain=plain, additions=memory, seeds_if_idle=others)


def conclude(builds: ProjectBuilds, result: Result, observer: Observer, make_runner: MakeRunner) -> Tuned:
    result = _preferring_own_compiler(result, builds.own.name)
    result = _preferring_busy_nests(builds, result, observer)
    result, winners, held_out = _vetted(builds, result, observer, make_runner)
    plain = builds.baseline | plain_settings(builds)
    lock = builds.lock(result.best, winners, {} if plain in result.deposed else plain)
    summary, beats_plain = summarise(builds, result, held_out), result.confirmed and result.best != plain
    return Tuned(summary, lock, builds.profiles, builds.own.family, _is_needed(builds, result), beats_plain)


def _is_needed(builds: ProjectBuilds, result: Result) -> bool:
    lock = earlier_lock(builds.project.root)
    if lock is None or not is_sound(lock, builds):
        return True
    # One that has nothing for this compiler may be another user's best.
    if (settings := earlier_settings(lock, builds)) is None:
        return result.confirmed
    return build_space(builds).canonical(settings) != result.best


def _preferring_own_compiler(result: Result, own: str) -> Result:
    """Another compiler is a change that the project has to live with, so it must earn its place."""
    ours = result.partition.get(own)
    if not ours or result.best["compiler"] == own or ours.comparison.speedup < _SLOWER_BELOW * result.speedup:
        return result
    # Only against an incumbent of its own has it been timed.
    if result.incumbent and result.incumbent.settings["compiler"] != own:
        return result
    return replace(
        result.with_best(ours.settings, ours.build, ours.comparison), over_incumbent=ours.over_default
    )


def _preferring_busy_nests(builds: ProjectBuilds, result: Result, observer: Observer) -> Result:
    incumbent, gain = result.incumbent, result.over_incumbent
    if not (incumbent and gain and result.best.get("nests") != incumbent.settings.get("nests") == "on"):
        return result
    if builds.share_of_nests < _BUSY_NESTS or gain.speedup >= _LEAST_GAIN_WITHOUT_THEM:
        return result
    note = (
        f"A build without the rewritten nests gave {gain.speedup:.2f}× on this workload. They run "
        f"{builds.share_of_nests:.0%} of its lines, and gain more on larger inputs, so they are kept."
    )
    observer.note(note)
    result = replace(result, partition={}, notes=(*result.notes, note))
    return result.with_best(incumbent.settings, incumbent.build, incumbent.proof)


def _vetted(
    builds: ProjectBuilds, result: Result, observer: Observer, make_runner: MakeRunner
) -> tuple[Result, list[Confirmed], Comparison | None]:
    """The result and each compiler's winner, without any that the held-out workload speaks against."""
    if not (result.confirmed and result.confirmation and result.build):
        return result, [], None
    best = Confirmed(result.best, result.build, result.confirmation)
    others = [each for name, each in result.partition.items() if name != result.best["compiler"]]
    keeps_incumbent = result.incumbent and result.incumbent.settings == result.best
    if not builds.project.held_out or (keeps_incumbent and result.interrupted):
        return result, [best, *others], None
    comparison, objection = None, "the search was interrupted before it could be run"
    if not result.interrupted:
        observer.note("Checking on the held-out workload...")
        comparison, objection = _on_held_out(builds, best, result.incumbent, make_runner)
    if not objection:
        others = [each for each in others if not _on_held_out(builds, each, None, make_runner)[1]]
        return result, [best, *others], comparison
    incumbent = result.incumbent if result.incumbent and result.incumbent.settings != result.best else None
    standing = "what you get without this search" if incumbent else "the baseline"
    note = f"The held-out workload does not confirm the winner, so {standing} is kept: {objection}."
    observer.note(note)
    result = replace(result, partition={}, notes=(*result.notes, note), incumbent=incumbent)
    if incumbent is None:
        result = replace(result, deposed=(*result.deposed, result.best))
        return result.with_best(builds.baseline, result.baseline, None), [], comparison
    winners = [Confirmed(incumbent.settings, incumbent.build, incumbent.proof)] if incumbent.proof else []
    return result.with_best(incumbent.settings, incumbent.build, incumbent.proof), winners, comparison


def _on_held_out(
    builds: ProjectBuilds, winner: Confirmed, incumbent: Incumbent | None, make_runner: MakeRunner
) -> tuple[Comparison | None, str]:
    """The comparison with the baseline, and any reason to reject the winner."""
    project, contenders = builds.project, [builds.baseline, winner.settings]
    contenders += [incumbent.settings] if incumbent and incumbent.settings != winner.settings else []
    launches = [builds.launch(settings, project.held_out or "") for settings in contenders]
    try:
        _, comparison, *rivals = compare_launches(launches, _HELD_OUT_ROUNDS, project.rules, make_runner)
    except CtccError as error:
        return None, re.sub(r"; leave it out.*", "", str(error))
    gain = comparison.speedup / max([1.0, *(each.speedup for each in rivals)])
    slower = gain < _SLOWER_BELOW and project.rules.objective == "time"
    return comparison, f"there it gives {gain:.2f}×" if slower else ""
