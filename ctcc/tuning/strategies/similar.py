"""Borrowing from programs that reacted to the same settings in the same way."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from statistics import fmean

from ctcc.tuning.space import Settings, SettingsKey, Space, key_of

# For each other program, settings and the speed-up that they gave it.
History = Sequence[Sequence[tuple[Settings, float]]]

_NEIGHBOURS = 8
_WORTH_TRYING = 0.02  # expected log gain over the best so far


class SimilarPrograms:
    def __init__(self, space: Space, history: History) -> None:
        self._programs = [
            {
                key_of(space.canonical(settings)): math.log(speedup)
                for settings, speedup in trials
                if speedup > 0
            }
            for trials in history
        ]
        for gains in self._programs:
            gains[key_of(space.baseline)] = 0.0

    def suggest(self, gains: Mapping[SettingsKey, float], seen: Collection[SettingsKey]) -> Settings | None:
        """What the nearest programs gained most from, beyond what we have found. `gains` are logarithms."""
        nearest = []
        for program in self._programs:
            common = [key for key in gains if key in program]
            if len(common) >= 3:
                gap = math.sqrt(fmean((gains[key] - program[key]) ** 2 for key in common))
                found = program[max(common, key=gains.__getitem__)]
                nearest.append((gap + 0.2 / len(common), found, program))
        nearest = sorted(nearest, key=lambda entry: entry[0])[:_NEIGHBOURS]
        promise: dict[SettingsKey, float] = defaultdict(float)
        total = sum(gap**-2 for gap, _, _ in nearest)
        for gap, found, program in nearest:
            for key, gain in program.items():
                if gain > found and key not in seen:
                    promise[key] += (gain - found) * gap**-2 / total
        best = max(promise, key=promise.__getitem__, default=None)
        return dict(best) if best is not None and promise[best] > _WORTH_TRYING else None
