"""A choice of columns as one HTML page, with plots of the spectrum and the cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ctcc.learning.subsets.dimension import JOLLIFFE_LIMIT, KAISER_LIMIT
from ctcc.report.html import round_step, templates
from ctcc.report.subset_text import findings, headline


@dataclass(frozen=True)
class Curve:
    """A value for each number of columns. Positions are percentages of the plot."""

    points: Sequence[tuple[int, float]]
    sizes: range
    levels: list[float]

    @classmethod
    def through(cls, points: Sequence[tuple[int, float]], spanning: Sequence[float] = ()) -> "Curve":
        values = [*spanning, *(value for _, value in points)]
        step = round_step(math.ceil((max(values) - min(values)) * 1000)) / 1000
        low, high = math.floor(min(values) / step), math.ceil(max(values) / step - 1e-9)
        first, last = points[0][0], points[-1][0]
        stride = round_step(last - first)
        sizes = range(math.ceil(first / stride) * stride, last + 1, stride)
        return cls(points, sizes, [level * step for level in range(low, max(high, low + 1) + 1)])

    def x(self, size: int) -> float:
        first, last = self.points[0][0], self.points[-1][0]
        return round(100 * (size - first + 0.5) / (last - first + 1), 2)

    def y(self, value: float) -> float:
        return round(100 * (self.levels[-1] - value) / (self.levels[-1] - self.levels[0]), 2)


def render_subset(summary: dict[str, Any]) -> str:
    if "core" in summary:
        curves = {"dependency": Curve.through(summary["dependency_by_size"], spanning=(0, 1))}
    else:
        pairs = math.comb(summary["rows"], 2)
        curves = {
            "spectrum": Curve.through(list(enumerate(summary["eigenvalues"], 1)), (0, KAISER_LIMIT)),
            "cost": Curve.through([(size, cost / pairs) for size, cost in summary["entropy_by_size"]]),
        }
    page = templates().get_template("subset.html.jinja")
    limits = (KAISER_LIMIT, JOLLIFFE_LIMIT)
    return page.render(
        curves, subset=summary, title=headline(summary), facts=findings(summary), limits=limits
    )
