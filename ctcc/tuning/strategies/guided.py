"""Guided search: walk from the baseline through neighbours, for as long as they stay near the best.

A neighbour moves one knob one step along its values. To carry a winner from one problem size to the next,
make it the next space's baseline.
"""

from collections import deque
from collections.abc import Iterator

from ctcc.tuning.results import Trial, TrialOutcome
from ctcc.tuning.space import ABSENT, Settings, SettingsKey, Space, key_of
from ctcc.tuning.strategies.strategy import Proposal


class GuidedStrategy:
    def __init__(self, space: Space, tolerance: float = 0.05) -> None:
        """Settings that take more than 1 + `tolerance` times the best time are not expanded."""
        self._space, self._tolerance = space, tolerance
        self._best = 1.0
        self._seen = {key_of(space.baseline)}
        self._unexpanded = {key_of(space.baseline): 1.0}
        self._neighbours: deque[Settings] = deque()
        self._awaited: set[SettingsKey] = set()

    def ask(self) -> Proposal | None:
        """None also while the next step depends on trials that have not been told yet."""
        while self._neighbours or self._expand():
            settings = self._neighbours.popleft()
            if (key := key_of(settings)) not in self._seen:
                self._seen.add(key)
                self._awaited.add(key)
                return Proposal(settings, "neighbour")
        return None

    def tell(self, trial: Trial) -> None:
        key = key_of(trial.settings)
        self._seen.add(key)
        self._awaited.discard(key)
        # A duplicate's neighbours are, but for one knob, those of the trial that it repeats.
        if trial.outcome is TrialOutcome.MEASURED:
            self._unexpanded[key] = trial.merit
            self._best = max(self._best, trial.merit)

    def _expand(self) -> bool:
        while self._unexpanded and not self._awaited and not self._neighbours:
            fastest = max(self._unexpanded, key=self._unexpanded.__getitem__)
            if self._unexpanded.pop(fastest) * (1 + self._tolerance) >= self._best:
                self._neighbours.extend(self._around(dict(fastest)))
        return bool(self._neighbours)

    def _around(self, settings: Settings) -> Iterator[Settings]:
        """The knobs most likely to matter come first, since a budget may end the step early."""
        for knob in sorted(self._space.knobs.values(), key=lambda knob: -knob.weight):
            values = self._space.choices(knob.name, settings)
            if knob.required is None:
                values.insert(0, ABSENT)
            if (current := settings.get(knob.name, ABSENT)) in values:
                position = values.index(current)
                for value in (*values[position + 1 : position + 2], *values[:position][-1:]):
                    yield self._space.canonical(settings | {knob.name: value})
