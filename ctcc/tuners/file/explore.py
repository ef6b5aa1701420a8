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
from ctcc.tuners.file.records import FileRecords
from ctcc.tuners.file.request import Sources, Workloads
from ctcc.tuners.file.space import build_space, newest_of_each_family, seeds
from ctcc.tuners.file.summary import Summary, summarise
from ctcc.tuners.file.winners import keep_winners
from ctcc.tuners.hot_loops import HotLoop, find_hot_loops, with_remarks
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.plan import Partition, Plan
from ctcc.tuning.results import Observer, Outcome, Result, Stage, Trial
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
    sources.require_writable(sources.output)
    records, store = FileRecords(sources, workloads), Store()
    earlier = records.trials(store.records_of(records.experiment))
    plan = Plan(budget.trials, budget.seconds, earlier, Partition("compiler", _compilers_to_keep(sources)))
    for note in sources.notes:
        observer.note(note)
    with workbench(sources, workloads) as (builds, runner):
        with runner.building():
            hot = examine_hot_loops(builds, runner) if workloads.rules.objective == "time" else []
        space = build_space(builds, workloads.rules, hot, runner.workers)
        if other_strategy:
            strategy = other_strategy(space)
        else:
            first = seeds(sources, workloads.rules, load_model(frozen=False), hot)
            strategy = StagedStrategy(
                space, first, history(store, records.experiment), budget.trials, len(earlier)
            )
        recorder = Recorder(lambda trial: store.add([records.of_trial(trial, "trial")]), observer)
        result = search(runner, space, strategy, plan, recorder)
        store.add(records.of_trial(trial, "confirmation") for trial in confirmations(result))
        _install(builds.artefact(result.best).program, sources.output)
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
                hot, builds, {"compiler": job.compiler.name, "level": "3", "target": "wide"}, runner
            )
    return hot


def confirmations(result: Result) -> list[Trial]:
    if not (result.confirmed and result.confirmation):
        return []
    return [Trial(result.best, Outcome.MEASURED, result.speedup, timings=result.confirmation.timings)]


def _install(program: Path, output: Path) -> None:
    if output.exists() and not output.is_file():  # /dev/null
        return
    write_atomically(output, program.read_bytes(), mode=0o777)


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
