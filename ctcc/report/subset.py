"""A choice of columns, for a terminal and as one HTML page with plots of the spectrum and the cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import fill
from typing import Any

from ctcc.learning.subsets.correlation import JOLLIFFE_LIMIT, KAISER_LIMIT
from ctcc.report.html import render, round_step

_METHODS = {
    "sfs": "sequential forward search",
    "sbs": "sequential backward search",
    "lr": "plus-2-take-away-1 search",
    "svd": "SVD with column pivoting",
    "rough-set": "rough-set reduction",
}
_NAMES_SHOWN = 12


def headline(summary: dict[str, Any]) -> str:
    counts = f"{len(summary['selected'])} of {len(summary['columns'])} usable columns"
    return f"{counts}, by {_METHODS[summary['method']]} on {summary['rows']:,} rows"


def findings(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """Each with its label."""
    if "core" in summary:
        share = int(summary["dependency"] * 1000 + 1e-6) / 10  # rounded down: 100% must mean every row
        lines = [
            ("Core", ", ".join(summary["core"]) or "none: any one column can be done without"),
            ("Dependency", f"they decide {summary['decision']} in {share:g}% of rows, as all columns do"),
        ]
        filled = "a value of their own"
    else:
        estimates = ", ".join(f"{rule} {size}" for rule, size in summary["dimension"].items())
        pairs = summary["rows"] * (summary["rows"] - 1) / 2
        lines = [
            ("Dimension", f"{estimates}; the size is from {summary['size_from']}"),
            ("Entropy", f"{summary['entropy']:.7g}, or {summary['entropy'] / pairs:.4f} for a pair of rows"),
        ]
        if sampling := summary["sampling"]:
            lines.append(
                ("Sampling", "entropy from {pairs:,} of {of:,} pairs, seed {seed}".format(**sampling))
            )
        filled = "the column's median"
    by_reason: dict[str, list[str]] = {}
    for name, reason in summary["dropped"].items():
        kind, _, original = reason.partition(" of ")
        by_reason.setdefault(kind, []).append(f"{name} (of {original})" if original else name)
    lines += [("Left out", f"{reason}: {_some(names)}") for reason, names in by_reason.items()]
    if gaps := [f"{name} ({count})" for name, count in summary["empty_cells"].items()]:
        lines.append(("Empty cells", f"given {filled}: {_some(gaps)}"))
    return lines + [("Note", note) for note in summary["notes"]]


def describe_subset(summary: dict[str, Any]) -> str:
    details = [
        fill(text, 110, initial_indent=f"{label:<13}", subsequent_indent=" " * 13, break_on_hyphens=False)
        for label, text in findings(summary)
    ]
    return "\n".join([f"{headline(summary)}:", *(f"  {name}" for name in summary["selected"]), "", *details])


def _some(names: list[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more (--json lists them)" if more > 0 else "")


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
    title, facts, limits = headline(summary), findings(summary), (KAISER_LIMIT, JOLLIFFE_LIMIT)
    return render("subset", **curves, subset=summary, title=title, facts=facts, limits=limits)
