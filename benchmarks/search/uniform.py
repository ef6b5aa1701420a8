"""Random search: the yardstick for other strategies."""

import random

from ctcc.tuning.results import Trial
from ctcc.tuning.space import Space, key_of
from ctcc.tuning.strategies.strategy import Proposal


class RandomStrategy:
    def __init__(self, space: Space, seed: int = 0) -> None:
        self._space, self._rng = space, random.Random(seed)
        self._seen = {key_of(space.baseline)}

    def ask(self) -> Proposal | None:
        for _ in range(500):
            settings = self._space.sample(self._rng)
            if key_of(settings) not in self._seen:
                self._seen.add(key_of(settings))
                return Proposal(settings, "random")
        return None

    def tell(self, trial: Trial) -> None:
        self._seen.add(key_of(trial.settings))
