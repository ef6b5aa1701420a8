"""Searching the run-time settings of a fixed command: nothing is built, and each trial is another launch."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ctcc import cache
from ctcc.searching.budget import Budget
from ctcc.searching.launch_words import as_words
from ctcc.searching.recording import Recorder
from ctcc.searching.run_records import RunRecords
from ctcc.searching.summary import LaunchSummary, summarise_result
from ctcc.store.database import Store
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.plan import Plan
from ctcc.tuning.processes import Launch
from ctcc.tuning.results import Observer, Trial
from ctcc.tuning.search import search
from ctcc.tuning.space import Settings, Space
from ctcc.tuning.strategies.staged import StagedStrategy
from ctcc.tuning.subject import Build, Rules, Workshop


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
) -> LaunchSummary:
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
        return [word for word in best if word not in (*rest, "env")]

    return {
        **summarise_result(result, rules, spelling),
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
