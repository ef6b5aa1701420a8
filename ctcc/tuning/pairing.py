"""Paired timing: interleaved runs in alternating order, compared by the median of their ratios."""

import copy
import math
from collections import deque
from collections.abc import Sequence
from statistics import fmean, median

from ctcc.tuning.results import Comparison, Costs, Timings
from ctcc.tuning.runner import Moved, Runner
from ctcc.tuning.space import Settings
from ctcc.tuning.subject import TrialBuild

FEWEST_FOR_95 = 6  # with fewer values, even their whole range covers the median less than 95% of the time


def median_interval(values: Sequence[float], confidence: float = 0.95) -> tuple[float, float] | None:
    """The sign test's interval for the median; None if there are too few values for that confidence."""
    count = len(values)
    tail, outside = 0, 0
    while (tail := tail + math.comb(count, outside)) / 2**count <= (1 - confidence) / 2:
        outside += 1
    if not outside:
        return None
    ordered = sorted(values)
    return ordered[outside - 1], ordered[-outside]


def log_cost(costs: Costs) -> float:
    """Of the geometric mean over the workloads."""
    return fmean(map(math.log, costs))


def compare(timings: Timings, noise: float = 0.0) -> Comparison:
    """With too few pairs for the sign test, the interval is estimated from the noise of other runs."""
    pairs = list(zip(timings.reference_costs, timings.costs, strict=True))
    gains = [log_cost(reference) - log_cost(costs) for reference, costs in pairs]
    centre, spread = median(gains), 2.5 * noise / math.sqrt(len(gains))
    low, high = median_interval(gains) or (min(*gains, centre - spread), max(*gains, centre + spread))
    workloads = tuple(
        math.exp(median(math.log(reference[index] / costs[index]) for reference, costs in pairs))
        for index in range(len(pairs[0][0]))
    )
    return Comparison(math.exp(centre), (math.exp(low), math.exp(high)), workloads, timings)


class Timer:
    """Runs builds, and keeps track of how long they take and how noisy the machine is."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.latest: dict[str, Costs] = {}
        self._seconds: dict[str, float] = {}
        self._steps = deque([0.0 if runner.exact else 0.02], maxlen=101)

    def on(self, runner: Runner) -> "Timer":
        """For another machine of the same kind. It shares our estimates, but none of our runs."""
        timer = copy.copy(self)
        timer.runner, timer.latest = runner, {}
        return timer

    def calibrate(self, baseline: TrialBuild) -> Costs:
        rounds = self.runner.calibrate(baseline)
        for costs in rounds:
            self._record(baseline, costs)
        self._seconds[baseline.fingerprint] = self.runner.account().running / (len(rounds) + 1)
        return tuple(map(median, zip(*rounds, strict=True)))

    def run(self, build: TrialBuild) -> Costs:
        before = self.runner.account().running
        try:
            costs = self.runner.run(build)
        except Moved:
            self.latest.clear()
            raise
        self._seconds[build.fingerprint] = self.runner.account().running - before
        self._record(build, costs)
        return costs

    @property
    def noise(self) -> float:
        """The standard deviation of one pair's log ratio, from successive runs of the same builds."""
        return 1.48 * median(self._steps)

    def seconds(self, builds: Sequence[TrialBuild]) -> float:
        """For one run of each. A build that has not run yet is taken to be as slow as the slowest."""
        known = [self._seconds[build.fingerprint] for build in builds if build.fingerprint in self._seconds]
        return sum(known) + (len(builds) - len(known)) * max(known or self._seconds.values())

    def rounds(self, builds: Sequence[TrialBuild], seconds: float, least: int, most: int) -> int:
        """How many runs of each fit in that time."""
        if self.runner.exact:
            return 1
        return max(least, min(most, round(seconds / max(self.seconds(builds), 1e-6))))

    def _record(self, build: TrialBuild, costs: Costs) -> None:
        if previous := self.latest.get(build.fingerprint):
            self._steps.append(abs(log_cost(costs) - log_cost(previous)))
        self.latest[build.fingerprint] = costs


class Pairing:
    """A growing series of pairs of runs."""

    def __init__(
        self, timer: Timer, reference_settings: Settings, reference: TrialBuild, build: TrialBuild
    ) -> None:
        self._timer, self._settings = timer, reference_settings
        self.builds = (reference, build)
        self._pairs: list[tuple[Costs, Costs]] = []

    @property
    def gains(self) -> list[float]:
        """The log speed-up of each pair."""
        return [log_cost(reference) - log_cost(costs) for reference, costs in self._pairs]

    def workload_gains(self, index: int) -> list[float]:
        return [math.log(reference[index] / costs[index]) for reference, costs in self._pairs]

    def add(self, count: int = 1) -> None:
        reference, build = self.builds
        for _ in range(count):
            if len(self._pairs) % 2:
                self._pairs.append((self._timer.run(reference), self._timer.run(build)))
            else:
                costs = self._timer.run(build)
                self._pairs.append((self._timer.run(reference), costs))

    def screen(self, to_beat: float, most: int) -> None:
        """Add up to `most` pairs, twice that for a new best, unless it clearly gains under `to_beat`."""
        reference, build = self.builds
        noise = self._timer.noise
        hopeless = to_beat - max(0.25, 5 * noise)
        costs = self._timer.run(build)
        latest = self._timer.latest.get(reference.fingerprint)
        slow = self._timer.seconds([reference]) > 0.25
        if latest and slow and log_cost(latest) - log_cost(costs) < hopeless:
            self._pairs.append((latest, costs))
            return
        self._pairs.append((self._timer.run(reference), costs))
        while not self._timer.runner.exact:
            gains = self.gains
            leads = median(gains) > to_beat + 0.01
            # Interference only ever slows a run down, so a build's best pair has to lose too.
            loses = max(gains) < (hopeless if len(gains) == 1 else to_beat - noise / len(gains))
            if loses or len(gains) >= (2 * most if leads else most):
                return
            self.add()

    def comparison(self) -> Comparison:
        reference_costs, costs = zip(*self._pairs, strict=True)
        return compare(Timings(self._settings, reference_costs, costs), self._timer.noise)
