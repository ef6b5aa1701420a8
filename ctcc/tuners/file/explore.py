"""`ctcc --explore`: searches for the best way to build one program."""

import contextlib
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ctcc.atomic import write_atomically
from ctcc.errors import CtccError
from ctcc.learning.model import load_model
from ctcc.machine.detect import detect_hardware
from ctcc.store.database import Store
from ctcc.store.history import history
from ctcc.tuners.file.builds import FileBuilds
from ctcc.tuners.file.records import FileRecords, Records
from ctcc.tuners.file.request import Sources, Workloads, require_writable
from ctcc.tuners.file.space import build_space, newest_of_each_family, seeds
from ctcc.tuners.file.summary import Summary, summarise
from ctcc.tuners.file.winners import keep_winners
from ctcc.tuners.hot_loops import HotLoop, find_hot_loops, with_remarks
from ctcc.tuners.openmp import joint
from ctcc.tuners.openmp.rejections import with_rejections_explained
from ctcc.tuners.survey import Survey
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.plan import Partition, Plan
from ctcc.tuning.results import Observer, Outcome, Result, Stage, Trial
from ctcc.tuning.runner import Runner
from ctcc.tuning.search import search
from ctcc.tuning.space import Space
from ctcc.tuning.strategies.staged import StagedStrategy
from ctcc.tuning.strategies.strategy import Strategy
from ctcc.tuning.subject import BuildFailure


@dataclass(frozen=True)
class Budget:
    trials: int | None = None
    seconds: float | None = None


@contextlib.contextmanager
def workbench(sources: Sources, workloads: Workloads) -> Iterator[tuple[FileBuilds, LocalRunner]]:
    """Builds and runs in a scratch folder. The baseline is built, and its behaviour known."""
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch:
        builds = FileBuilds(sources, workloads, Path(scratch))
        # A program that prints its own path has a different one in each build.
        rules = replace(workloads.rules, own_paths=re.escape(scratch) + r"/\d+")
        with LocalRunner(builds, rules, workers=detect_hardware(with_gpus=False).cores) as runner:
            [baseline] = runner.build([sources.baseline])
            if isinstance(baseline, BuildFailure):
                raise CtccError(f"Your command does not build: {baseline.reason}.\n{baseline.detail}".strip())
            runner.calibrate(baseline)
            yield builds, runner


def explore(
    sources: Sources,
    workloads: Workloads,
    budget: Budget,
    observer: Observer,
    other_strategy: Callable[[Space], Strategy] | None = None,
) -> Summary:
    """Leaves the best program at the command's output, and all that was measured in the store."""
    require_writable(sources.output, sources.invocation)
    for note in sources.notes:
        observer.note(note)
    with workbench(sources, workloads) as (builds, runner):
        hot = hot_loops_of(builds, workloads, runner)
        survey = survey_program(builds, workloads, hot, runner.workers)
        result = search_and_record(runner, survey, budget, observer, other_strategy)
        return with_rejections_explained(conclude(builds, workloads, hot, result, runner), observer)


def hot_loops_of(builds: FileBuilds, workloads: Workloads, runner: LocalRunner) -> list[HotLoop]:
    with runner.building():
        return examine_hot_loops(builds, runner) if workloads.rules.objective == "time" else []


def survey_program(builds: FileBuilds, workloads: Workloads, hot: list[HotLoop], workers: int) -> Survey:
    sources, records = builds.sources, FileRecords(builds.sources, workloads)
    flags = build_space(builds, workloads.rules, hot, workers)
    starting = joint.space_for(builds.artefact(sources.baseline).program, workloads)
    first = joint.with_openmp_seeds(seeds(sources, workloads.rules, load_model(frozen=False), hot), starting)
    knobs = [*flags.knobs.values(), *starting.knobs.values()]
    return Survey(knobs, first, records.experiment, records.compilers, _compilers_to_keep(sources))


def search_and_record(
    runner: Runner,
    survey: Survey,
    budget: Budget,
    observer: Observer,
    other_strategy: Callable[[Space], Strategy] | None = None,
) -> Result:
    """Goes on from what the store has, and adds to it."""
    space, records, store = Space(survey.knobs), Records(survey.experiment, survey.compilers), Store()
    earlier = records.trials(store.records_of(records.experiment))
    partition = Partition("compiler", survey.compilers_to_keep)
    plan = Plan(budget.trials, budget.seconds, earlier, partition, survey.patience, survey.race_share)
    if other_strategy:
        strategy = other_strategy(space)
    else:
        similar = history(store, records.experiment)
        strategy = StagedStrategy(space, survey.seeds, similar, budget.trials, len(earlier))
    recorder = Recorder(lambda trial: store.add([records.of_trial(trial, "trial")]), observer)
    result = search(runner, space, strategy, plan, recorder)
    store.add(records.of_trial(trial, "confirmation") for trial in confirmations(result))
    return result


def conclude(
    builds: FileBuilds, workloads: Workloads, hot: list[HotLoop], result: Result, runner: LocalRunner
) -> Summary:
    """Leaves the winner at the command's output, and for later compiles."""
    sources = builds.sources
    install(builds.artefact(result.best).program.read_bytes(), sources.output)
    if joint.space_for(builds.artefact(sources.baseline).program, workloads).knobs:
        joint.keep_for_omp_run(sources.output, workloads, result)
    try:
        if workloads.rules.objective == "time":
            keep_winners(builds, result, runner)
        with runner.building():
            hot = hot if result.interrupted else with_remarks(hot, builds, result.best, runner)
    except KeyboardInterrupt:
        result = replace(result, interrupted=True)
    return summarise(builds, workloads, replace(result, time=runner.account()), hot)


def _compilers_to_keep(sources: Sources) -> tuple[str, ...]:
    jobs = [sources.own, *newest_of_each_family(sources)]
    return tuple(dict.fromkeys(job.compiler.name for job in jobs))


def examine_hot_loops(builds: FileBuilds, runner: LocalRunner) -> list[HotLoop]:
    """With clang's reasons for not vectorising them, which tell where a hint is futile."""
    hot = find_hot_loops(builds, runner)
    for job in newest_of_each_family(builds.sources):
        if job.speller.directive("vector_width", "1"):
            return with_remarks(
                hot, builds, {"compiler": job.compiler.name, "level": "3", "target": "full"}, runner
            )
    return hot


def confirmations(result: Result) -> list[Trial]:
    if not (result.confirmed and result.confirmation):
        return []
    return [Trial(result.best, Outcome.MEASURED, result.speedup, timings=result.confirmation.timings)]


def install(program: bytes, output: Path) -> None:
    if output.exists() and not output.is_file():  # /dev/null
        return
    write_atomically(output, program, mode=0o777)


class Recorder(Observer):
    """Stores each trial as it ends, so that an interruption loses none."""

    def __init__(self, keep: Callable[[Trial], object], observer: Observer) -> None:
        self._keep, self._observer = keep, observer

    def stage(self, stage: Stage) -> None:
        self._observer.stage(stage)

    def note(self, text: str) -> None:
        self._observer.note(text)

    def trial(self, trial: Trial) -> None:
        self._keep(trial)
        self._observer.trial(trial)
