"""What the user would get without the search. It stays unless fresh runs show something to be faster."""

from collections.abc import Sequence

from ctcc.tuning.bench import Bench
from ctcc.tuning.finals import MARGIN, confirm, race
from ctcc.tuning.results import Comparison, Incumbent, Trial
from ctcc.tuning.runner import Rejected
from ctcc.tuning.space import Settings, key_of


class Incumbents:
    def __init__(self, bench: Bench, settings: Sequence[Settings]) -> None:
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
