"""Measuring a list of settings, with no search."""

import math
from collections.abc import Sequence

from ctcc.tuning.bench import TrialBench, measured
from ctcc.tuning.results import Observer, Trial
from ctcc.tuning.runner import Runner
from ctcc.tuning.space import Settings
from ctcc.tuning.subject import TrialBuild


def measure_settings(
    runner: Runner,
    baseline: Settings,
    candidates: Sequence[Settings],
    observer: Observer | None = None,
    pairs: int = 5,
) -> list[Trial]:
    """One trial for each candidate, in order, paired with the baseline itself.

    A candidate at under half the baseline's speed gets two pairs. An interrupt is raised; the observer
    has by then seen every finished trial.
    """

    class EvenBench(TrialBench):
        def measure(self, settings: Settings, build: TrialBuild) -> Trial:
            pairing = self.pairing(self.baseline, build)
            pairing.add(min(2, pairs))
            if max(pairing.gains) > -0.7:
                pairing.add(pairs - 2)
            return measured(settings, build, self.baseline, pairing.comparison())

    waiting = list(enumerate(candidates))
    numbers: dict[int, int] = {}

    def take_batches(bench: TrialBench) -> None:
        # Hosts take less and less, so that they finish together.
        while batch := waiting[: min(4 * runner.workers, math.ceil(len(waiting) / (2 * bench.hosts - 1)))]:
            del waiting[: len(batch)]
            trials = bench.attempt([(settings, "listed") for _, settings in batch])
            numbers.update((index, trial.number) for (index, _), trial in zip(batch, trials, strict=True))

    bench = EvenBench(runner, baseline, observer or Observer())
    bench.start()
    bench.on_each_host(take_batches)
    return [bench.trials[numbers[index] - 1] for index in range(len(candidates))]
