"""Leaves a search's confirmed winners where later plain compiles will find them."""

import shutil
from dataclasses import replace
from pathlib import Path

from ctcc.driver.classify import classify
from ctcc.driver.job import Job
from ctcc.driver.winners import Winner, note_source, profile_folder, read_winner, write_winner
from ctcc.locations import make_folder
from ctcc.searching.knob_space import as_switch
from ctcc.toolchains.knobs import KNOBS, Settings, for_lone_object, loop_knob, split_loop_knob, split_openmp
from ctcc.toolchains.retired import retired_in, successor
from ctcc.tuners.file.builds import FileBuilds
from ctcc.tuners.file.request import Sources
from ctcc.tuning.measure import confirm_settings
from ctcc.tuning.results import Confirmed, Result
from ctcc.tuning.runner import Runner


def earlier_winner(sources: Sources) -> Settings | None:
    """What a plain compile of this command recalls."""
    job = sources.own
    for full_target in (True, False) if job.speller.hardware else (False,):
        if winner := read_winner(job.program_winner_path(full_target)):
            return as_switch(successor(winner.settings))
    return None


def keep_winners(builds: FileBuilds, result: Result, runner: Runner) -> None:
    """For each compiler, the best for the whole program and the best for its objects compiled apart."""
    if classify(builds.sources.invocation) is not None:
        return
    own, result = builds.sources.own, _without_openmp(builds.sources, result, runner)
    for name, confirmed in result.partition.items():
        job = builds.sources.jobs[name]
        _keep_for_program(job, confirmed, builds)
        if for_lone_object(confirmed.settings) == confirmed.settings:
            _keep_for_units(job, confirmed, builds)
        elif not result.interrupted and name in (own.compiler.name, result.best["compiler"]):
            alone = _confirm_for_units(job, confirmed, result, runner)
            if alone or not _rival(job, result):
                _keep_for_units(job, alone, builds)
    tried = [trial for trial in result.trials if trial.settings["compiler"] == own.compiler.name]
    if tried and own.compiler.name not in result.partition and not result.interrupted:
        if not _rival(own, result):
            _keep_for_units(own, None, builds)
        earlier = earlier_winner(builds.sources)
        is_deposed = earlier is not None and any(_same(own, each, earlier) for each in result.deposed)
        if is_deposed or not _still_stands(own.program_winner_path(full_target=False)):
            _forget(own.program_winner_path(full_target=is_deposed and "target" in (earlier or {})))


def _rival(job: Job, result: Result) -> Settings | None:
    """What a plain compile builds, unless that is the baseline or the search found it worse."""
    plain = {"compiler": job.compiler.name, "nests": "on"}
    return plain if plain not in result.deposed and job.edits(plain) else None


def _same(job: Job, settings: Settings, stored: Settings) -> bool:
    return _winner(job, settings, None).settings == stored


def _forget(path: str) -> None:
    Path(path).unlink(missing_ok=True)
    shutil.rmtree(profile_folder(path), ignore_errors=True)


def _still_stands(path: str) -> bool:
    """Whether an earlier search left a winner there that can be built as it was confirmed."""
    winner = read_winner(path)
    return winner is not None and not retired_in(winner.settings)


def _without_openmp(sources: Sources, result: Result, runner: Runner) -> Result:
    """A compile cannot say how its program is started, so a winner's flags need a proof of their own."""
    partition = {}
    for name, whole in result.partition.items():
        flags, starting = split_openmp(whole.settings)
        if not starting:
            partition[name] = whole
        elif not result.interrupted:
            rival = _rival(sources.jobs[name], result)
            if alone := confirm_settings(runner, {"compiler": name}, [flags], rival):
                partition[name] = alone
    trials = tuple(trial for trial in result.trials if not split_openmp(trial.settings)[1])
    return replace(result, partition=partition, trials=trials)


def _confirm_for_units(job: Job, whole: Confirmed, result: Result, runner: Runner) -> Confirmed | None:
    """The winner without its whole-program knobs is other code, and needs its own proof."""
    plain = {"compiler": job.compiler.name}
    eligible = [
        trial
        for trial in result.trials
        if trial.settings["compiler"] == job.compiler.name
        and for_lone_object(trial.settings) == trial.settings
    ]
    runner_up = [
        trial.settings for trial in sorted(eligible, key=lambda trial: -trial.merit)[:1] if trial.merit
    ]
    return confirm_settings(runner, plain, [for_lone_object(whole.settings), *runner_up], _rival(job, result))


def _keep_for_program(job: Job, confirmed: Confirmed, builds: FileBuilds) -> None:
    _note_sources(job)
    has_target = "target" in confirmed.settings
    path = job.program_winner_path(has_target)
    if job.speller.hardware and not has_target:  # An earlier one with the target would come first.
        Path(job.program_winner_path(full_target=True)).unlink(missing_ok=True)
    shutil.rmtree(profile_folder(path), ignore_errors=True)
    if profile := builds.artefact(confirmed.settings).profile:
        make_folder(str(Path(path).parent))
        shutil.copytree(profile, profile_folder(path), ignore=shutil.ignore_patterns("*.profraw"))
    write_winner(path, _winner(job, builds.with_named_clones(confirmed.settings), confirmed))


def _keep_for_units(job: Job, confirmed: Confirmed | None, builds: FileBuilds) -> None:
    """With no winner, the baseline, unless an earlier search confirmed something."""
    _note_sources(job)
    for index, unit in enumerate(job.units):
        path = job.unit_winner_path(unit)
        if confirmed:
            settings = _settings_of_unit(builds.with_named_clones(confirmed.settings), index)
            write_winner(path, _winner(job, settings, confirmed))
        elif not _still_stands(path):
            write_winner(path, _winner(job, {}, None))


def _note_sources(job: Job) -> None:
    for source in job.invocation.sources:
        note_source(job.compiler.family, source.path)


def _settings_of_unit(settings: Settings, unit: int) -> Settings:
    kept = {}
    for name, value in settings.items():
        loop = split_loop_knob(name)
        if loop is None or loop[0] == unit:
            kept[loop_knob(0, *loop[1:]) if loop else name] = value
    return kept


def _winner(job: Job, settings: Settings, confirmed: Confirmed | None) -> Winner:
    level = {"level": job.own_level} if job.own_level in KNOBS["level"] else {}
    stored = level | {name: value for name, value in settings.items() if name != "compiler"}
    if confirmed is None:
        return Winner(stored, 1.0, (1.0, 1.0), job.own_level)
    return Winner(stored, confirmed.comparison.speedup, confirmed.comparison.interval, job.own_level)
