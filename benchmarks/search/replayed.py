"""ctcc's strategy, random search and TPE, replayed on what the live searches of a program measured.

Each proposes settings from the program's whole space, and gets the result of the nearest recorded trial.
The recordings are dense where ctcc searched, so a blind guess does better here than it would live.
"""

import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

from benchmarks.real_programs.workspace import print_table
from benchmarks.search.methods import FULL_BUDGETS
from benchmarks.search.replay import Recording, ReplayRunner
from benchmarks.search.tables import mean_and_interval
from benchmarks.search.tpe import TpeStrategy
from benchmarks.search.uniform import RandomStrategy
from benchmarks.search.workspace import Saved, load, save, search_environment
from ctcc.errors import CtccError
from ctcc.learning.model import load_model
from ctcc.store.database import Store
from ctcc.store.history import history
from ctcc.tuners.file.explore import examine_hot_loops, workbench
from ctcc.tuners.file.request import FileRecords, Workloads, read_sources
from ctcc.tuners.file.space import build_space, seeds
from ctcc.tuners.kernel_runs import kernel_command, wrapper_for
from ctcc.tuners.kernels import Kernel
from ctcc.tuning.plan import SearchPlan
from ctcc.tuning.results import Trial, TrialOutcome
from ctcc.tuning.search import search
from ctcc.tuning.space import Space
from ctcc.tuning.strategies.staged import StagedStrategy
from ctcc.tuning.strategies.strategy import Strategy

_REPEATS = 3
_NOISE = 0.05
_PEERS = ("random", "tpe")


class Replayed(Saved):
    speedups: dict[str, float]  # by strategy and budget, as in tpe-10


def report_replays(kernels: list[Kernel], work: Path) -> None:
    results = [_replayed(kernel, work).speedups for kernel in kernels]
    rows = []
    for trials in FULL_BUDGETS:
        for peer in _PEERS:
            mean, low, high = mean_and_interval(
                [each[f"ctcc-{trials}"] / each[f"{peer}-{trials}"] for each in results]
            )
            rows.append([f"ctcc over {peer}", trials, len(results), f"{mean:.3f}", f"{low:.2f}–{high:.2f}"])
    print("## Strategies, replayed\n")
    print_table(["Ratio", "Trials", "Programs", "Geometric mean", "95% interval"], rows)


def _replayed(kernel: Kernel, work: Path) -> Replayed:
    saved_at = work / kernel.name / "replayed.json"
    if saved := load(saved_at, Replayed):
        return saved
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.pop("CTCC_HOME", None)
        os.environ.update(search_environment(Path(scratch), work / "cache"))
        sources = read_sources(
            wrapper_for(kernel), kernel_command(kernel, "double", Path(scratch, "program"))
        )
        with workbench(sources, Workloads()) as (builds, runner):
            hot = examine_hot_loops(builds, runner)
            space = build_space(builds, Workloads().rules, hot, runner.workers)
        first = seeds(sources, Workloads().rules, load_model(frozen=True))
        similar = list(history(Store(), FileRecords(sources, Workloads()).experiment))
    strategies: dict[str, Callable[[int, int], Strategy]] = {
        "ctcc": lambda trials, seed: StagedStrategy(space, first, similar, trials, seed),
        "random": lambda _, seed: RandomStrategy(space, seed),
        "tpe": lambda _, seed: TpeStrategy(space, seed),
    }
    recording = _recording(space, work / kernel.name)

    def reached(strategy: Strategy, trials: int, seed: int) -> float:
        runner = ReplayRunner(recording.respond, noise=_NOISE, seed=seed)
        return recording.respond(search(runner, space, strategy, SearchPlan(trials)).best).merit

    result = Replayed(
        {
            f"{name}-{trials}": geometric_mean(
                reached(make(trials, seed), trials, seed) for seed in range(_REPEATS)
            )
            for name, make in strategies.items()
            for trials in FULL_BUDGETS
        }
    )
    save(saved_at, result)
    return result


def _recording(space: Space, folder: Path) -> Recording:
    trials = [Trial(space.baseline, TrialOutcome.MEASURED, 1.0, "baseline")]
    for path in sorted(folder.glob("ctcc-*/summary.json")):
        for each in json.loads(path.read_bytes())["candidates"]:
            outcome = TrialOutcome.MEASURED if each["speedup"] else TrialOutcome(each["outcome"])
            trials.append(
                Trial(space.canonical(each["settings"]), outcome, each["speedup"], str(len(trials)))
            )
    if len(trials) == 1:
        raise CtccError(f"There is nothing to replay in {folder}. Run the ctcc methods first.")
    return Recording(space, trials)
