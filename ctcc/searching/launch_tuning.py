"""Searching the run-time settings of a fixed command: nothing is built, and each trial is another launch."""

import os
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ctcc import cache
from ctcc.searching.recording import TrialRecorder
from ctcc.searching.records import RunRecords
from ctcc.searching.summary import LaunchSummary, summarise_result
from ctcc.tuning.finals import MARGIN
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.pairing import Pairing, Timer
from ctcc.tuning.plan import Budget, SearchPlan
from ctcc.tuning.processes import Launch, as_words
from ctcc.tuning.results import Observer, Result
from ctcc.tuning.runner import Rejected, Runner
from ctcc.tuning.search import search
from ctcc.tuning.space import Settings, Space
from ctcc.tuning.strategies.staged import StagedStrategy
from ctcc.tuning.subject import Rules, TrialBuild, Workshop

_BURSTS, _PAUSE_SECONDS = 6, 2.0
_LONG_RUN_SECONDS = 2.5  # six pairs of these span half a minute without pauses
_START_SECONDS = 0.04  # that `omp run` and `mpi run` may add


@dataclass(frozen=True)
class Launches:
    """The subject of a search. `launch` makes the baseline's, too, from `space.baseline`."""

    space: Space
    launch: Callable[[Settings], Launch]
    seeds: Sequence[Settings] = ()  # to try first, the likeliest leading
    notes: Sequence[str] = ()  # on the search, for the user

    def build(self, settings: Settings, workshop: Workshop) -> TrialBuild:
        launch = self.launch(settings)
        return TrialBuild(cache.digest(sorted(as_words(launch))), 0, (launch,))


def tune_launches(
    launches: Launches, records: RunRecords, rules: Rules, budget: Budget, observer: Observer
) -> LaunchSummary:
    """Stores every trial and the verdict. The summary has the shape of a build's, and names the tuner."""
    space, earlier = launches.space, records.earlier_trials()
    for note in launches.notes:
        observer.note(note)
    strategy = StagedStrategy(space, launches.seeds, trials=budget.trials, seed=len(earlier))
    with LocalRunner(launches, rules) as runner:
        plan = SearchPlan(budget.trials, budget.seconds, earlier)
        result = search(runner, space, strategy, plan, TrialRecorder(records.keep, observer))
        result = _confirmed_later(result, runner, space.baseline, observer)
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
        "notes": [*launches.notes, *result.notes],
        "cautions": [],
    }


def input_file() -> str | None:
    """Standard input, if it is a file, which every run can read afresh."""
    path = os.path.realpath("/proc/self/fd/0")
    return path if os.path.isfile(path) else None


def how_to_start(summary: LaunchSummary, words: Sequence[str]) -> list[str]:
    """`words` are those of the ctcc command that uses the winner."""
    saved = sum(summary["baseline_costs"]) * (1 - 1 / summary["speedup"])
    if summary["confirmed"] and not summary["metric"] and saved < _START_SECONDS:
        return [f"It saves {saved * 1000:.0f} ms, and ctcc can take as long to start. Run it without ctcc."]
    return [f"Start it with: {shlex.join(['ctcc', *words])}"]


def _confirmed_later(result: Result, runner: Runner, baseline: Settings, observer: Observer) -> Result:
    """The winner has to gain again, in bursts of runs with pauses between them. These give the figure.

    What binding or waiting gains depends on the machine's other load, which drifts over seconds. A short
    program's race and confirmation can both fall into one such spell.
    """
    if not (result.confirmed and result.confirmation and result.baseline and result.build):
        return result
    first, timer = result.confirmation.timings, Timer(runner)
    if len(set(first.costs)) == len(set(first.reference_costs)) == 1:  # a count, and no timing
        return result
    pairing, later = Pairing(timer, baseline, result.baseline, result.build), None
    try:
        timer.run(result.baseline)
        if timer.seconds([result.baseline]) > _LONG_RUN_SECONDS:
            return result
        observer.note("Checking that the gain lasts...")
        for _ in range(_BURSTS):
            time.sleep(_PAUSE_SECONDS)
            pairing.add(len(first.costs) // _BURSTS)
        later = pairing.comparison()
        if later.interval[0] > MARGIN:
            return replace(result, speedup=later.speedup, interval=later.interval, confirmation=later)
        low, high = later.interval
        why = f"On later runs the winner gave {later.speedup:.3f}× (95% interval {low:.3f}–{high:.3f})"
    except Rejected as rejected:
        why = f"A later run of the winner went wrong ({rejected.detail})"
    except KeyboardInterrupt:
        why, result = "Interrupted before the gain was confirmed", replace(result, interrupted=True)
    observer.note(note := f"{why}, so the baseline is kept.")
    kept = result.with_best(baseline, result.baseline, None)
    return replace(kept, confirmation=later, notes=(*result.notes, note))
