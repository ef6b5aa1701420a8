"""Taking knobs off the winner until only those that matter are left."""

from collections import deque
from collections.abc import Callable, Collection

from ctcc.tuning.bench import TrialBench
from ctcc.tuning.results import Comparison, Contribution, Trial
from ctcc.tuning.runner import Rejected, repeated_if_moved
from ctcc.tuning.space import Space, key_of
from ctcc.tuning.strategies.surrogate import Surrogate

_AS_FAST = 0.995


class Pruner:
    def __init__(self, bench: TrialBench, space: Space, winner: Trial, seconds: float) -> None:
        """`seconds` is for the runs of each removal."""
        self._bench, self._space, self._seconds = bench, space, seconds
        self._winner = self.pruned = winner
        self._found: dict[str, Contribution] = {}

    @property
    def contributions(self) -> tuple[Contribution, ...]:
        kept = (found for name, found in self._found.items() if name in self.pruned.settings)
        return tuple(sorted(kept, key=lambda found: -found.speedup))

    def prune(
        self, may_build: Callable[[], bool], may_run: Callable[[], bool], kept: Collection[str] = ()
    ) -> None:
        """Remove knobs in groups, the least likely to matter first; a group that matters is split."""
        groups = deque(self._groups(kept))
        self._bench.reference = self._winner
        while groups and may_run() and self._bench.known[key_of(self._winner.settings)].speedup:
            group = [name for name in groups.popleft() if name in self.pruned.settings]
            settings = self._space.without(self.pruned.settings, group)
            if settings == self.pruned.settings:
                continue
            trial = self._bench.known.get(key_of(settings))
            if trial is None and may_build():
                [trial] = self._bench.attempt([(settings, "prune")])
            if trial and self._settle(trial, group):
                continue
            if len(group) > 1:
                groups.extendleft([group[len(group) // 2 :], group[: len(group) // 2]])

    def _groups(self, kept: Collection[str]) -> list[list[str]]:
        settings = self._winner.settings
        surrogate = Surrogate(self._space)
        surrogate.fit(list(self._bench.known.values()))
        names = [name for name, value in settings.items() if self._space.baseline.get(name) != value]
        names = [name for name in names if name not in kept]
        risks = surrogate.removal_risks(settings, names)
        names.sort(key=risks.__getitem__)
        doubtful = [name for name in names if risks[name] < 0.04]
        halves = (
            [doubtful]
            if len(doubtful) < 5
            else [doubtful[: len(doubtful) // 2], doubtful[len(doubtful) // 2 :]]
        )
        return halves + [[name] for name in names if name not in doubtful]

    def _settle(self, trial: Trial, group: list[str]) -> bool:
        """Adopt the trial if it is as fast as the winner, or else record what the removed knob is worth."""
        if not trial.speedup:
            return False
        if trial.fingerprint in (self._winner.fingerprint, self.pruned.fingerprint):
            self.pruned = next(iter(self._bench.built([trial])), self.pruned)
            return True
        ratio, interval = trial.speedup / (self._winner.speedup or 1), None
        if trial.timings and trial.interval and trial.timings.reference == self._winner.settings:
            low, high = self._winner.interval or (self._winner.speedup or 1,) * 2
            interval = (trial.interval[0] / low, trial.interval[1] / high)
        if ratio > 0.95 and key_of(trial.settings) in self._bench.builds:
            if not (comparison := self._against_winner(trial)):
                return False
            ratio, interval = comparison.speedup, comparison.interval
            if min(comparison.workload_speedups) >= (1 if self._bench.runner.exact else _AS_FAST):
                self.pruned = trial
                return True
        if len(group) == 1:
            others = [name for name in self.pruned.settings if name not in (*trial.settings, *group)]
            inverse = (1 / interval[1], 1 / interval[0]) if interval else None
            self._found[group[0]] = Contribution((*group, *others), 1 / ratio, inverse)
        return False

    @repeated_if_moved
    def _against_winner(self, trial: Trial) -> Comparison | None:
        # Always the unpruned winner, so that small losses cannot add up.
        pairing = self._bench.pairing(self._winner, self._bench.build_of(trial))
        try:
            pairing.add(self._bench.timer.rounds(pairing.builds, self._seconds, 2, 12))
        except Rejected as rejected:
            self._bench.disqualify(rejected)
            return None
        return pairing.comparison()
