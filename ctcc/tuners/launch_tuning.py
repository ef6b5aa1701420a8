"""Searching the run-time settings of a fixed command: nothing is built, and each trial is another launch."""

import os
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from ctcc import cache
from ctcc.driver.target import this_machine
from ctcc.store.database import Store
from ctcc.store.record import Machine, Stage
from ctcc.store.runs import RunRecord, Tuner
from ctcc.tuners.file.explore import Budget, Recorder
from ctcc.tuners.file.records import READ_AS, STORED_AS
from ctcc.tuners.file.summary import Summary, summarise_result
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.plan import Plan
from ctcc.tuning.processes import Launch
from ctcc.tuning.results import Observer, Outcome, Result, Timings, Trial
from ctcc.tuning.search import search
from ctcc.tuning.space import Settings, Space
from ctcc.tuning.strategies.staged import StagedStrategy
from ctcc.tuning.subject import Build, Rules, Workshop


@dataclass(frozen=True)
class RunRecords:
    """What the stored records of one search have in common."""

    tuner: Tuner
    subject: str
    workload: str
    library: str
    features: dict[str, float] = field(default_factory=dict)

    def of_trial(self, trial: Trial, stage: Stage) -> RunRecord:
        hardware, timings = this_machine(), trial.timings or Timings({}, (), ())
        return RunRecord(
            tuner=self.tuner,
            subject=self.subject,
            workload=self.workload,
            library=self.library,
            hardware=Machine(hardware.key(), hardware.properties()),
            features=self.features,
            settings=trial.settings,
            stage=stage,
            outcome=STORED_AS[trial.outcome],
            seconds=tuple(round(costs[0], 7) for costs in timings.costs),
            reference_seconds=tuple(round(costs[0], 7) for costs in timings.reference_costs),
            reference_settings=timings.reference,
            speedup=trial.speedup,
        )

    def stored(self) -> list[RunRecord]:
        """Those of this subject and library on this kind of machine, for any workload; the oldest first."""
        here = self.library, this_machine().key()
        runs = Store().runs(self.tuner, self.subject)
        return sorted(
            (run for run in runs if (run.library, run.hardware.key) == here), key=lambda run: run.measured_at
        )

    def earlier_trials(self) -> list[Trial]:
        """To resume from. A run that was late may do better now."""
        return [
            Trial(run.settings, READ_AS[run.outcome], run.speedup)
            for run in self.stored()
            if run.workload == self.workload and run.outcome != "timed-out"
        ]

    def keep_verdict(self, result: Result) -> None:
        """A confirmation: of the winner, or of the defaults if a finished search found nothing better."""
        if result.confirmed or not result.interrupted:
            timings = result.confirmation.timings if result.confirmed and result.confirmation else None
            verdict = Trial(result.best, Outcome.MEASURED, result.speedup, timings=timings)
            Store().add_runs([self.of_trial(verdict, "confirmation")])


@dataclass(frozen=True)
class Launches:
    """The subject of a search. `launch` makes the baseline's, too, from `space.baseline`."""

    space: Space
    launch: Callable[[Settings], Launch]
    seeds: Sequence[Settings] = ()  # to try first, the likeliest leading
    earlier: Sequence[Trial] = ()

    def build(self, settings: Settings, workshop: Workshop) -> Build:
        launch = self.launch(settings)
        return Build(cache.digest(sorted(as_words(launch))), 0, (launch,))


def tune_launches(
    launches: Launches, records: RunRecords, rules: Rules, budget: Budget, observer: Observer
) -> Summary:
    """Stores every trial and the verdict. The summary has the shape of a build's, and names the tuner."""
    space, store = launches.space, Store()
    strategy = StagedStrategy(space, launches.seeds, trials=budget.trials, seed=len(launches.earlier))
    recorder = Recorder(lambda trial: store.add_runs([records.of_trial(trial, "trial")]), observer)
    with LocalRunner(launches, rules) as runner:
        plan = Plan(budget.trials, budget.seconds, launches.earlier)
        result = search(runner, space, strategy, plan, recorder)
    records.keep_verdict(result)
    baseline, best = launches.launch(space.baseline), as_words(launches.launch(result.best))

    def spelling(name: str) -> list[str]:
        rest = as_words(launches.launch(space.without(result.best, [name])))
        return [word for word in best if word not in rest]

    summary = summarise_result(result, rules, spelling)
    for each in summary["contributions"]:
        each["flags"] = list(dict.fromkeys(each["flags"]))
    return summary | {
        "tuner": records.tuner,
        "library": records.library,
        "sources": [baseline.program or baseline.argv[0]],
        "output": "",
        "workloads": [shlex.join(baseline.argv)],
        "baseline": as_words(baseline),
        "command": best,
        "reproduce": [shlex.join(best)],
        "patch": "",
        "hot_loops": [],
        "notes": list(result.notes),
        "cautions": [],
    }


def as_words(launch: Launch) -> list[str]:
    """A command that does the same when it is started from our own environment."""
    return with_variables((launch.env or {}).items() - os.environ.items(), launch.argv)


def with_variables(variables: Iterable[tuple[str, str]], argv: Sequence[str]) -> list[str]:
    assignments = [f"{name}={value}" for name, value in sorted(variables)]
    return ["env", *assignments, *argv] if assignments else list(argv)
