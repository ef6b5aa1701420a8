"""Searching recorded measurements in place of a machine, quickly and repeatably."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ctcc.tuning.results import Costs, TimeAccount, Trial, TrialOutcome
from ctcc.tuning.runner import Rejected
from ctcc.tuning.space import Settings, Space, key_of
from ctcc.tuning.subject import BuildFailure, TrialBuild

# What settings turn out to do. Only the outcome, speed-ups, fingerprint and size are read.
Response = Callable[[Settings], Trial]


@dataclass(frozen=True)
class Recording:
    space: Space
    trials: Sequence[Trial]  # the baseline first

    def respond(self, settings: Settings) -> Trial:
        """The trial with these settings, or else the nearest one, weighing knobs by their priors."""
        key, knobs = key_of(settings), self.space.knobs

        def distance(trial: Trial) -> float:
            differing = {name for name, _ in key.symmetric_difference(trial.settings.items())}
            return math.fsum(knobs[name].weight for name in differing)

        return min(self.trials, key=distance)


class ReplayRunner:
    """A Runner whose clock is simulated. `noise` is the standard deviation of one run's log time."""

    exact = False
    workers = 2

    def __init__(self, respond: Response, seconds: float = 0.04, noise: float = 0.02, seed: int = 0) -> None:
        self._respond, self._seconds, self._noise, self._rng = respond, seconds, noise, random.Random(seed)
        self._responses: dict[str, Trial] = {}
        self._running = 0.0
        self.builds = self.runs = 0

    def build(self, batch: Sequence[Settings]) -> list[TrialBuild | BuildFailure]:
        self.builds += len(batch)
        return [self._build(self._respond(settings)) for settings in batch]

    def calibrate(self, baseline: TrialBuild) -> list[Costs]:
        return [self.run(baseline) for _ in range(3)]

    def run(self, build: TrialBuild) -> Costs:
        self.runs += 1
        response = self._responses[build.fingerprint]
        if not response.speedup:
            self._running += self._seconds
            raise Rejected(build, response.outcome, "as recorded")
        speedups = response.workload_speedups or (response.speedup,)
        costs = tuple(self._seconds / speedup * self._disturbance() for speedup in speedups)
        self._running += sum(costs)
        return costs

    def take_notes(self) -> list[str]:
        return []

    def account(self) -> TimeAccount:
        return TimeAccount(0.0, self._running, 0.0)

    def _build(self, response: Trial) -> TrialBuild | BuildFailure:
        if response.outcome is TrialOutcome.BUILD_FAILED or response.fingerprint is None:
            return BuildFailure("as recorded")
        self._responses.setdefault(response.fingerprint, response)
        return TrialBuild(response.fingerprint, response.size or 0, ())

    def _disturbance(self) -> float:
        """Mostly small, but one run in twenty is held up, as on a shared machine."""
        held_up = self._rng.uniform(0, 12) if self._rng.random() < 0.05 else 0.0
        return math.exp(self._noise * (self._rng.gauss(0, 1) + held_up))
