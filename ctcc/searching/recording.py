"""Runs a search that goes on from the store, and keeps each trial there."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ctcc.errors import CtccError
from ctcc.searching.records import Records
from ctcc.store.database import Store
from ctcc.store.history import history
from ctcc.store.record import CompilerVersion, Experiment
from ctcc.tuning.plan import Budget, Partition, SearchPlan
from ctcc.tuning.results import Observer, Result, Stage, Trial, TrialOutcome
from ctcc.tuning.runner import Runner
from ctcc.tuning.search import search
from ctcc.tuning.space import Knob, Settings, Space
from ctcc.tuning.strategies.staged import StagedStrategy

SUSPECTS = ("lto", "math", "pgo", "target", "compiler")


@dataclass(frozen=True)
class SearchSetup:
    """What a search has to know from the machine that builds. It is plain data, so it can travel."""

    knobs: list[Knob]
    seeds: list[Settings]
    experiment: Experiment
    compilers: dict[str, CompilerVersion]
    compilers_to_keep: tuple[str, ...]  # each gets a winner of its own
    patience: float = 1.0  # as in a SearchPlan
    race_share: float = 0.0
    earlier_winner: Settings | None = None  # that builds get now
    plain: Settings = field(default_factory=dict)  # what a compile gets with no winner
    additions: list[Settings] = field(default_factory=list)  # to try on the best seed
    seeds_if_idle: list[Settings] = field(default_factory=list)  # if `plain` gains next to nothing


def search_and_record(runner: Runner, setup: SearchSetup, budget: Budget, observer: Observer) -> Result:
    """Goes on from what the store has, and adds to it."""
    space, records, store = Space(setup.knobs), Records(setup.experiment, setup.compilers), Store()
    earlier = records.trials(store.records_of(records.experiment))
    partition = Partition("compiler", setup.compilers_to_keep, setup.plain)
    plan = SearchPlan(
        trials=budget.trials,
        seconds=budget.seconds,
        earlier=earlier,
        partition=partition,
        patience=setup.patience,
        race_share=setup.race_share,
        incumbents=[each for each in (setup.earlier_winner, setup.plain) if each],
        suspects=SUSPECTS,
    )
    similar = history(store, records.experiment)
    strategy = StagedStrategy(
        space,
        setup.seeds,
        similar,
        budget.trials,
        len(earlier),
        setup.additions,
        setup.plain,
        setup.seeds_if_idle,
    )
    recorder = TrialRecorder(lambda trial: store.add([records.of_trial(trial, "trial")]), observer)
    result = search(runner, space, strategy, plan, recorder)
    store.add(records.of_trial(trial, "confirmation") for trial in confirmations(result))
    if not any(trial.speedup for trial in earlier):
        _require_a_build(result)
    return result


def _require_a_build(result: Result) -> None:
    if (
        result.trials
        and result.count(TrialOutcome.BUILD_FAILED) == len(result.trials)
        and not result.interrupted
    ):
        raise CtccError(
            "No trial could be built, so nothing was compared with the baseline. Correct the cause, "
            f"or allow more trials. In the first, {result.trials[0].detail}"
        )


def confirmations(result: Result) -> list[Trial]:
    if not (result.confirmed and result.confirmation):
        return []
    return [Trial(result.best, TrialOutcome.MEASURED, result.speedup, timings=result.confirmation.timings)]


class TrialRecorder(Observer):
    """Stores each trial as it ends, so that an interruption loses none."""

    def __init__(self, keep: Callable[[Trial], object], observer: Observer) -> None:
        self._keep, self._observer = keep, observer

    def stage(self, stage: Stage) -> None:
        self._observer.stage(stage)

    def note(self, text: str) -> None:
        self._observer.note(text)

    def time_left(self, seconds: float) -> None:
        self._observer.time_left(seconds)

    def trial(self, trial: Trial) -> None:
        self._keep(trial)
        self._observer.trial(trial)
