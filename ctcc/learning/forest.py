"""Exported trees: whole numbers, checked and evaluated without scikit-learn."""

import math
from collections.abc import Sequence
from typing import Any

from ctcc.learning.model_files import numbers

GAIN_SCALE = 1000  # a stored gain is 1000 × ln(speed-up)
RISK_SCALE = 100
MAX_TREES = 200
MAX_DEPTH = 16


def quantise(value: float) -> int:
    """A feature on a logarithmic grid.

    scikit-learn compares in float32, which holds these integers exactly, so both take the same branch.
    """
    return round(math.copysign(256 * math.log1p(abs(value)), value)) if math.isfinite(value) else 0


class Forest:
    """Each node has a gain and a risk for each of `width` entries. A leaf's `left` is 0."""

    def __init__(self, data: dict[str, Any], columns: int, width: int) -> None:
        self.width = width
        self.roots, self.left = list(numbers(data["roots"])), numbers(data["left"])
        nodes = len(self.left)
        self.right = numbers(data["right"], nodes)
        self.column, self.threshold = numbers(data["column"], nodes), numbers(data["threshold"], nodes)
        self.gain, self.risk = numbers(data["gain"], nodes * width), numbers(data["risk"], nodes * width)
        links = [*self.roots, *self.left, *self.right]
        if not 0 < len(self.roots) <= MAX_TREES or min(links) < 0 or max(links) >= nodes:
            raise ValueError("a tree names a node that does not exist")
        if min(self.column) < 0 or max(self.column) >= columns:
            raise ValueError("a tree names a feature that does not exist")
        if any(left and (left <= node or self.right[node] <= node) for node, left in enumerate(self.left)):
            raise ValueError("a tree has a cycle")

    def leaves(self, row: list[int]) -> list[int]:
        """The one that the row reaches in each tree."""
        leaves = []
        for node in self.roots:
            for _ in range(MAX_DEPTH):
                if not self.left[node]:
                    break
                node = self.left[node] if row[self.column[node]] <= self.threshold[node] else self.right[node]
            leaves.append(node)
        return leaves

    def predict(self, nodes: list[int]) -> tuple[list[float], list[float]]:
        """Each entry's log gain and chance of a slowdown, averaged over one node from each tree."""
        return self._mean(self.gain, nodes, GAIN_SCALE), self._mean(self.risk, nodes, RISK_SCALE)

    def _mean(self, values: Sequence[int], nodes: list[int], scale: int) -> list[float]:
        rows = [values[node * self.width : (node + 1) * self.width] for node in nodes]
        return [sum(column) / (scale * len(nodes)) for column in zip(*rows, strict=True)]
