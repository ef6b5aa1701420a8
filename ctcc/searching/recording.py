"""Runs a search that goes on from the store, and keeps each trial there."""

from collections.abc import Callable

from ctcc.errors import CtccError
from ctcc.searching.budget import Budget
from ctcc.searching.records import Records
from ctcc.searching.survey import Survey
from ctcc.store.database import Store
from ctcc.store.history import history
from ctcc.tuning.plan import Partition, Plan
from ctcc.tuning.results import Observer, Outcome, Result, Stage, Trial
from ctcc.tuning.runner import Runner
from ctcc.tuning.search import search
from ctcc.tuning.space import Space
from ctcc.tuning.strategies.staged import StagedStrategy
from ctcc.tuning.strategies.strategy import Strategy

SUSPECTS = ("lto", "math", "pgo", "target", "compiler")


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
    partition = Partition("compiler", survey.compilers_to_keep, survey.plain)
    plan = Plan(
        trials=budget.trials,
        seconds=budget.seconds,
        earlier=earlier,
        partition=partition,
        patience=survey.patience,
        race_share=survey.race_share,
        incumbents=[each for each in (survey.earlier_winner, survey.plain) if each],
        suspects=SUSPECTS,
    )
    if other_strategy:
        strategy = other_strategy(space)
    else:
        similar = history(store, records.experiment)
        strategy = StagedStrategy(
            space,
            survey.seeds,
            similar,
            budget.trials,
            len(earlier),
            survey.additions,
            survey.plain,
            survey.seeds_if_idle,
        )
    recorder = Recorder(lambda trial: store.add([records.of_trial(trial, "trial")]), observer)
    result = search(runner, space, strategy, plan, recorder)
    store.add(records.of_trial(trial, "confirmation") for trial in confirmations(result))
    if not any(trial.speedup for trial in earlier):
        _require_a_build(result)
    return result


def _require_a_build(result: Result) -> None:
    if result.trials and result.count(Outcome.BUILD_FAILED) == len(result.trials) and not result.interrupted:
        raise CtccError(
            "No trial could be built, so nothing was compared with the baseline. Correct the cause, "
            f"or allow more trials. In the first, {result.trials[0].detail}"
        )


def confirmations(result: Result) -> list[Trial]:
    if not (result.confirmed and result.confirmation):
        return []
    return [Trial(result.best, Outcome.MEASURED, result.speedup, timings=result.confirmation.timings)]


class Recorder(Observer):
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
