"""Predicts an unroll factor or a vectorisation hint for each innermost loop."""

from __future__ import annotations

import math

from ctcc.learning.forest import Forest, quantise
from ctcc.toolchains.knobs import LOOP_KNOBS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LOOP_FEATURE = "loop."  # starts the name of each feature of an experiment on one loop
# Below this the compiler's own choice stands.
LEAST_GAIN = math.log(1.03)


class LoopModel:
    __slots__ = ("_entries", "_features", "_forest")

    def __init__(self, data: dict[str, Any]) -> None:
        self._entries: list[tuple[str, str]] = [(kind, value) for kind, value in data["entries"]]
        if any(value not in LOOP_KNOBS[kind] or "jam" in kind for kind, value in self._entries):
            raise ValueError("it names an unknown directive")
        self._features: list[str] = [str(name) for name in data["features"]]
        self._forest = Forest(data["forest"], len(self._features), len(self._entries))

    def choose(self, features: dict[str, float]) -> tuple[str, str] | None:
        """The directive's kind and value."""
        leaves = self._forest.leaves([quantise(features.get(name, 0.0)) for name in self._features])
        gains, _ = self._forest.predict(leaves)
        return self._entries[gains.index(max(gains))] if max(gains) > LEAST_GAIN else None
