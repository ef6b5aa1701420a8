"""Choosing among the best trials, and proving the choice on runs that took no part in it.

An incumbent is what the user would get without the search. It stays unless fresh runs show something faster.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

from ctcc.tuning.bench import TrialBench
from ctcc.tuning.pairing import FEWEST_FOR_95, Pairing, log_cost, median_interval
from ctcc.tuning.results import Comparison, Incumbent, Trial
from ctcc.tuning.runner import Rejected, repeated_if_moved
from ctcc.tuning.space import Settings, key_of

MARGIN = 1.01  # that the interval's low end has to clear
_FEWEST_FINALISTS, _MOST_FINALISTS = 4, 12
_RUNS_OF_A_FINALIST = 10
# On a shared machine one pair in four can be far out, and a dozen then prove no gain of a tenth.
_LATER_LOOKS = (0.99, 0.995, 0.995)
_MOST_PATIENCE = 12  # times the seconds that were planned


@dataclass(frozen=True)
class Verdict:
    comparison: Comparison
    gains: bool
    slows_a_workload: bool

    @property
    def holds(self) -> bool:
        return self.gains and not self.slows_a_workload


def finalists(bench: TrialBench, spare_seconds: float) -> list[Trial]:
    """Those that could be the best, given that the first may have been lucky. Time to spare admits more."""
    leaders, runs = (
        bench.leaders(),
        bench.timer.rounds([bench.build_of(bench.baseline)], spare_seconds, 0, 999),
    )
    count = max(_FEWEST_FINALISTS, min(_MOST_FINALISTS, runs // _RUNS_OF_A_FINALIST))
    return [trial for trial in leaders[:count] if trial.merit > max(1.0, 0.8 * leaders[0].merit)]


@repeated_if_moved
def race(bench: TrialBench, trials: Sequence[Trial], seconds: float) -> list[Trial]:
    """Best first, by new interleaved runs; the slower half leaves after each heat."""
    field = bench.built(trials)
    if bench.runner.exact or len(field) < 2:
        return field
    bench.fetch([bench.build_of(trial) for trial in field])
    try:
        rounds: list[dict[int, float]] = []
        order, racing = list(range(len(field))), len(field)
        heats = max(2, math.ceil(math.log2(racing)))
        for _ in range(heats):
            builds = {index: bench.build_of(field[index]) for index in order[:racing]}
            for turn in range(bench.timer.rounds(list(builds.values()), seconds / heats, 1, 12)):
                entries = list(builds.items())[:: -1 if turn % 2 else 1]
                rounds.append({index: log_cost(bench.timer.run(build)) for index, build in entries})
            order[:racing] = _ranking(rounds, order[:racing])
            racing = max(2, (racing + 1) // 2)
        return [field[index] for index in order]
    except Rejected as rejected:
        bench.disqualify(rejected)
        return race(bench, [trial for trial in field if bench.build_of(trial) is not rejected.build], seconds)


def _ranking(rounds: Sequence[dict[int, float]], entries: Sequence[int]) -> list[int]:
    def lag(entry: int) -> float:
        return median(costs[entry] - fmean(costs[other] for other in entries) for costs in rounds)

    return sorted(entries, key=lag)


@repeated_if_moved
def confirm(bench: TrialBench, reference: Trial, trial: Trial, seconds: float) -> Verdict:
    """Raises Rejected if either build goes wrong."""
    pairing = bench.pairing(reference, bench.build_of(trial))
    pairing.add()
    pairs = bench.timer.rounds(pairing.builds, seconds, FEWEST_FOR_95, 30)
    pairing.add(pairs - 1)
    if bench.runner.exact:
        return Verdict(pairing.comparison(), pairing.gains[0] > 0, slows_a_workload=False)
    gains = _clears_margin(pairing, 0.95)
    # Each further look is another chance to be fooled, so it faces a stricter test.
    for look, confidence in enumerate(_LATER_LOOKS):
        is_affordable = (
            look == 0 or 2 * pairs * bench.timer.seconds(pairing.builds) < _MOST_PATIENCE * seconds
        )
        if gains or median(pairing.gains) <= 2 * math.log(MARGIN) or not is_affordable:
            break
        pairing.add(pairs)
        gains, pairs = _clears_margin(pairing, confidence), 2 * pairs
    comparison = pairing.comparison()
    workloads = range(len(comparison.workload_speedups))
    slows = len(workloads) > 1 and any(_is_slower(pairing.workload_gains(index)) for index in workloads)
    return Verdict(comparison, gains, slows)


def _clears_margin(pairing: Pairing, confidence: float) -> bool:
    interval = median_interval(pairing.gains, confidence)
    return interval is not None and interval[0] > math.log(MARGIN)


def _is_slower(gains: Sequence[float]) -> bool:
    interval = median_interval(gains)
    return median(gains) < math.log(0.98) or (interval is not None and interval[1] < -0.005)


class Incumbents:
    def __init__(self, bench: TrialBench, settings: Sequence[Settings]) -> None:
        self._bench = bench
        distinct = {key_of(each): each for each in settings if each != bench.baseline.settings}
        self._settings = list(distinct.values())
        self._slower: list[Settings] = []
        self._leader: Settings | None = None
        self._proof: Comparison | None = None

    @property
    def leader(self) -> Trial | None:
        """The one to beat."""
        trial = self._bench.known[key_of(self._leader)] if self._leader else None
        return trial if trial and trial.speedup else None

    @property
    def deposed(self) -> tuple[Settings, ...]:
        return (*self._slower, *(trial.settings for trial in self._trials() if not trial.speedup))

    def outcome(self) -> Incumbent | None:
        leader = self.leader
        return Incumbent(leader.settings, self._bench.build_of(leader), self._proof) if leader else None

    def measure(self) -> None:
        for settings in self._settings:
            if key_of(settings) not in self._bench.known:
                self._bench.attempt([(settings, "incumbent")])
            # Until `settle`, for a search that is interrupted.
            if standing := self._standing():
                self._leader = max(standing, key=lambda trial: trial.merit).settings

    def settle(self, race_seconds: float, seconds: float) -> None:
        """Find the fastest, and time it against the baseline on fresh runs."""
        bench = self._bench
        for trial in race(bench, self._standing(), race_seconds):
            try:
                verdict = confirm(bench, bench.baseline, trial, seconds)
            except Rejected as rejected:
                bench.disqualify(rejected)
                continue
            if verdict.comparison.interval[1] >= 1 / MARGIN:
                self._leader, self._proof = trial.settings, verdict.comparison if verdict.holds else None
                return
            self._slower.append(trial.settings)
        self._leader = None

    def _trials(self) -> list[Trial]:
        return [trial for each in self._settings if (trial := self._bench.known.get(key_of(each)))]

    def _standing(self) -> list[Trial]:
        built = self._bench.built([trial for trial in self._trials() if trial.speedup])
        return [trial for trial in built if trial.fingerprint != self._bench.baseline.fingerprint]
